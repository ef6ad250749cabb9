"""The why view, on experiments in which every interval is known."""

import pytest

from support.library import manual_examples
from support.synthetic import synthesize

MS = 1_000_000
FSYNC = "block 20ms main;handle;save_page;libc.so.6!fsync;libc.so.6!__syscall_cancel"
REHASH = """
    run 5ms main;handle;rehash;hash
    run 4ms main;handle;rehash;libc.so.6!malloc
    run 3ms main;handle;rehash"""
USUAL = "run 1ms main;handle;parse;hash\nrun 1ms main;handle;reply"


def requests(extra, usual=USUAL, between="", label=False, traits="states", rounds=30):
    """Rounds of 20 requests, the last of which also does `extra`."""
    start, stop = ("open", "close") if label else ("begin", "end")
    return f"""
        stream traits={traits}
        repeat {rounds}
            repeat 19
                {start} request\n{usual}\n{stop} request\n{between}
            done
            {start} request\n{usual}\n{extra}\n{stop} request\n{between}
        done
        """


def why(box, description, *options):
    return box.report(synthesize(box, description), "--view", "why", "--label", "request", *options)


def causes(report):
    return [(row["name"], row["state"], row["extra_ns"] / MS) for row in report["rows"]
            if row["significant"]]


def warnings(report):
    return " ".join(report["info"]["warnings"])


@pytest.mark.parametrize("label", [False, True], ids=["timer", "label"])
def test_names_the_causes_in_a_sentence(box, label):
    report = why(box, requests(FSYNC + REHASH, label=label))
    assert report["headline"] == (
        'The slowest 30 of 600 "request" intervals took 32.0 ms longer than the typical 2.00 ms: '
        "20.0 ms blocked in fsync under save_page, 12.0 ms in rehash.")
    assert causes(report) == [("fsync", "blocked", 20), ("rehash", "user", 12)]
    assert [row["path"] for row in report["rows"][:2]] == [
        ["main", "handle", "save_page", "fsync"], ["main", "handle", "rehash"]]
    assert sum(row["extra_ns"] for row in report["rows"]) == report["gap_ns"] == 32 * MS
    assert [(row["count"], row["slow_count"], row["typical_count"])
            for row in report["distribution"]] == [(570, 0, 300), (0, 0, 0), (30, 30, 0)]


@pytest.mark.parametrize("usual, extra, expected", [
    pytest.param(USUAL, "run 9ms main;handle;compact;hash", [("compact", "user", 9)],
                 id="not a helper that others use"),
    pytest.param(USUAL, "run 9ms main;handle;maintain;compact;libc.so.6!memmove",
                 [("compact", "user", 9)], id="not a wrapper, nor the C library"),
    pytest.param(USUAL, "run 9ms main;handle;[python]!report;libz.so.1!deflate;libz.so.1!match",
                 [("report", "user", 9)], id="a script's function, not the C that it calls"),
    pytest.param(USUAL, "run 9ms main;handle;maintain;std::invoke;compact;std::sort",
                 [("compact", "user", 9)], id="through a runtime, but not into one"),
    pytest.param(USUAL, "run 9ms main;handle;compact\nrun 6ms main;handle;evict",
                 [("compact", "user", 9), ("evict", "user", 6)], id="two side by side"),
    pytest.param(USUAL, "run 5ms main;handle;parse;alloc;collect;mark\n"
                        "run 4ms main;handle;reply;alloc;collect;sweep\n"
                        "run 3ms main;handle;reply;alloc;collect;mark",
                 [("collect", "user", 12)], id="one that is reached from several places"),
    pytest.param("run 1ms main;sort;swap\nrun 1ms main;sort;compare\nrun 1ms main;reply",
                 "run 8ms main;sort;swap\nrun 8ms main;sort;compare", [("sort", "user", 16)],
                 id="one that always runs and now takes longer"),
    pytest.param("run 1ms main;eval;call;eval;add",
                 "run 4ms main;eval;call;eval;call;eval;collect;mark\n"
                 "run 4ms main;eval;collect;sweep", [("collect", "user", 8)], id="in recursion"),
    pytest.param("run 2ms main;work", "run 9ms main;work", [("work", "user", 9)],
                 id="the only one there is"),
    pytest.param(USUAL, "run 7ms main;handle;libc.so.6!write;[kernel]!ext4_write",
                 [("write", "kernel", 7)], id="a system call"),
    pytest.param(USUAL, "preempt 8ms\nrun 7ms [kernel]\nblock 6ms\nrun 5ms [unsampled]\nabsent 4ms",
                 [("[preempted]", "preempted", 8), ("[kernel]", "kernel", 7),
                  ("[unplaced]", "blocked", 6), ("[unsampled]", "unsampled", 5),
                  ("[unaccounted]", "unknown", 4)], id="time with no stack"),
])
def test_names_the_function_that_a_person_would(box, usual, extra, expected):
    report = why(box, requests(extra, usual))
    assert causes(report) == expected
    assert sum(row["extra_ns"] for row in report["rows"]) == report["gap_ns"]


def test_tells_rare_commands_apart_when_typical_ones_are_never_sampled(box):
    quick = "repeat 19\nbegin request\nblock 20us\nend request\ndone\n"
    slow = "begin request\nrun 5ms main;dispatch;{0};a\nrun 5ms main;dispatch;{0};b\nend request\n"
    report = why(box, f"stream traits=states\nrepeat 20\n{quick}{slow.format('keys')}"
                      f"{quick}{slow.format('sort')}done")
    assert causes(report) == [("keys", "user", 5), ("sort", "user", 5)]
    assert "5.00 ms in keys (in 20 of them)" in report["headline"]


def test_looks_through_the_nameless_frames_of_a_stripped_server(box):
    command = "main;loop;0x10;read_query;0x20;dispatch"
    report = why(box, requests(f"run 5ms {command};keys;0x30\nrun 4ms {command};keys;match\n"
                               f"run 1ms {command}", "block 20us"))
    assert causes(report)[0] == ("keys", "user", 9)


def other_threads(activity, count):
    return "".join(f"\nthread {200 + i}\n{activity}" for i in range(count))


@pytest.mark.parametrize("others", [
    pytest.param(other_threads("block 4 worker;libc.so.6!pthread_cond_wait", 40), id="idle"),
    pytest.param(other_threads("block 4", 40), id="idle with no stacks"),
    pytest.param(other_threads("repeat 500\nblock 7ms tick;libc.so.6!poll\nrun 3us tick\ndone", 10),
                 id="polling"),
    pytest.param(other_threads("run 4 encoder;encode", 2), id="always running"),
])
def test_other_threads_do_not_drown_a_label(box, others):
    report = why(box, requests(FSYNC + REHASH, between="block 2ms main;libc.so.6!epoll_wait",
                               label=True) + others)
    assert causes(report) == [("fsync", "blocked", 20), ("rehash", "user", 12)]
    assert [row["name"] for row in report["rows"][:2]] == ["fsync", "rehash"]


def thread_pool(extra, extra_ms=40, subject="label request {}us {}us"):
    """A dispatcher hands a request to one of 16 workers every 3.1 ms. One in 25 does `extra`."""
    lines = ["stream traits=states", "thread 100 dispatcher"]
    workers = [[f"thread {101 + i} worker"] for i in range(16)]
    for i in range(1000):
        slow, start = i % 25 == 7, i * 3100
        length = 300 + i % 7 * 10 + (extra_ms * 1000 + i * 37 % 3000 if slow else 0)
        lines += [subject.format(start, start + length), "run 100us main;dispatch",
                  "block 3ms main;pace;libc.so.6!usleep"]
        workers[i % 16] += [f"at {start}us", "run 300us worker;handle;parse",
                            extra.format(f"{length - 300}us") if slow else "run 60us worker;handle",
                            "block 1us worker;next_job;libc.so.6!sem_wait"]
    return "\n".join(lines + sum(workers, []))


@pytest.mark.parametrize("subject", ["label request {}us {}us", "timer request {}us {}us unnested"],
                         ids=["log of a client", "timer that another thread stops"])
@pytest.mark.parametrize("extra, expected", [
    ("run {} worker;handle;rehash", ("rehash", "handle")),
    ("block {} worker;handle;fetch;libc.so.6!usleep", ("usleep", "fetch")),
], ids=["computing", "sleeping"])
def test_names_the_worker_of_a_pool_and_not_its_dispatcher(box, subject, extra, expected):
    report = why(box, thread_pool(extra, subject=subject))
    assert [(row["name"], row["under"]) for row in report["rows"] if row["significant"]] == [
        expected]
    assert "pace" not in report["headline"]


def test_says_so_when_only_bystanders_were_recorded(box):
    report = why(box, thread_pool("absent {}") + other_threads("run 3.2 encoder;encode", 1))
    assert causes(report) == []
    assert "cannot be known" in report["headline"]
    assert "encode" not in report["headline"] and "pace" not in report["headline"]


def test_one_stall_is_a_cause_and_counts_once_for_all_its_threads(box):
    quick = "repeat 200\nopen request\nrun 1ms serve;query\nclose request\ndone\n"
    stall = quick.replace("200", "1").replace(
        "close", "block 2 serve;query;libc.so.6!pthread_mutex_lock\nclose")
    report = why(box, "stream traits=states" + other_threads(quick + stall + quick, 2))
    assert causes(report) == [("pthread_mutex_lock", "blocked", pytest.approx(4000 / 41, rel=0.01))]
    assert "waiting for a lock in query (in 2 of them)" in report["headline"]


@pytest.mark.parametrize("frames, call", [
    ("libc.so.6!pthread_barrier_wait", "pthread_barrier_wait"),
    ("std::sync::Barrier::wait;std::sync::Condvar::wait;libc.so.6!syscall",
     "std::sync::Barrier::wait"),
    ("std::barrier::wait;std::__detail::__platform_wait;libc.so.6!syscall", "std::barrier::wait"),
])
def test_a_barrier_is_not_called_a_lock(box, frames, call):
    report = why(box, requests(f"block 20ms main;step;{frames}"))
    assert f"blocked in {call} under step" in report["headline"]


@pytest.mark.parametrize("threads", [1, 4])
def test_a_stall_at_a_lock_that_is_always_contended_is_a_cause(box, threads):
    turn = ("open request\nrun 100us serve\nblock {} serve;query;libc.so.6!pthread_mutex_lock\n"
            "run 100us serve\nclose request\n")
    usual = "repeat 50\n" + "".join(turn.format(f"{ms}ms") for ms in range(1, 10)) + "done\n"
    report = why(box, "stream traits=states" + "".join(
        f"\nthread {i + 1}\nat {i * 1700}us\n{usual}{turn.format(1)}{usual}"
        for i in range(threads)))
    assert [name for name, _, _ in causes(report)] == ["pthread_mutex_lock"]


@pytest.mark.parametrize("setting", ["", "resolution=1000000000"], ids=["inferred", "stored"])
def test_times_in_whole_seconds_are_too_coarse(box, setting):
    lines = ["stream traits=states"]
    for i in range(400):
        length = 20 if i % 25 == 7 else 1
        stop = 1000 + i * 12 // 1000 * 1000 + (i if setting else 0)
        lines += [f"run {length}ms main;serve", "block 10ms main;libc.so.6!nanosleep",
                  f"label request {stop - length}ms {stop}ms {setting}"]
    report = why(box, "\n".join(lines))
    assert (report["enough_data"], report["rows"]) == (False, [])
    assert "rounded to 1.00 s" in report["headline"] and "finer times" in report["headline"]


def test_heavily_overlapping_intervals_give_the_same_answer(box):
    lines = ["stream traits=states", "run 2 main;serve", "run 400ms main;compact",
             "run 2 main;serve"]
    lines += [f"label request {i * 150}us {i * 150 + 100_000}us" for i in range(10_000)]
    lines += [f"label request {1_900_000 + i}us {2_400_000 + i}us" for i in range(500)]
    report = why(box, "\n".join(lines), "--slow", ">200ms")
    assert causes(report) == [("compact", "user", pytest.approx(400, rel=0.01))]
    assert report["rows"][0]["slow_count"] == 500


@pytest.mark.parametrize("stream, wait", [("traits=states", "20400us"),
                                          ("traits=estimated period=5ms", "24ms")],
                         ids=["rounded log", "polled states"])
def test_wait_counts_though_it_seems_to_end_just_after_the_interval(box, stream, wait):
    lines = [f"stream {stream}"]
    for i in range(200):
        length = 21 if i % 20 == 0 else 1
        lines += [f"at {i * 30}ms", f"label request {i * 30}ms {i * 30 + length}ms",
                  "run 1ms main;parse", f"block {wait} main;libc.so.6!fsync" if length > 1 else "",
                  "run 10us main", "block 1ms main;libc.so.6!epoll_wait"]
    report = why(box, "\n".join(lines) + other_threads("block 6 worker;libc.so.6!read", 1))
    assert causes(report) == [("fsync", "blocked", 20)]


def test_a_wait_that_polling_ends_late_is_no_part_of_the_next_interval(box):
    lines = ["stream traits=estimated period=10ms"]
    for i in range(200):
        length = 30_000 if i % 20 == 0 else 200
        lines += [f"at {i * 100}ms", "block 54ms main;next_job;libc.so.6!sem_wait",
                  f"timer request {i * 100 + 50}ms {i * 100_000 + 50_000 + length}us",
                  "block 30ms main;fetch;libc.so.6!read" if length > 200 else ""]
    assert causes(why(box, "\n".join(lines))) == [("read", "blocked", 26)]


def test_paused_time_is_not_charged(box):
    report = why(box, requests(f"pause request\n{FSYNC}\nbegin request{REHASH}"))
    assert (report["gap_ns"], causes(report)) == (12 * MS, [("rehash", "user", 12)])


def test_without_waits_the_remainder_is_a_row(box):
    report = why(box, requests(FSYNC + REHASH, traits=""))
    assert causes(report) == [("[unaccounted]", "unknown", 20), ("rehash", "user", 12)]
    assert "20.0 ms off the CPU" in report["headline"]


def test_ranks_only_the_intervals_that_pass_the_filter(box):
    warmup = "open warmup\nrepeat 40\nbegin request\nrun 50ms main;jit\nend request\ndone\n" \
             "close warmup\n"
    description = requests(REHASH).replace("traits=states\n", "traits=states\n" + warmup)
    assert causes(why(box, description)) == [("jit", "user", 50)]
    report = why(box, description, "--exclude", "warmup")
    assert (report["count"], causes(report)) == (600, [("rehash", "user", 12)])


@pytest.mark.parametrize("selector, count, opening", [
    (">10ms", 30, "The slowest 30 of 600"),
    ("slowest 4", 4, "The slowest 4 of 600"),
    ("40", 1, "Number 40 of 600"),
])
def test_slow_picks_other_intervals(box, selector, count, opening):
    report = why(box, requests(FSYNC + REHASH), "--slow", selector)
    assert report["slow_count"] == count
    assert report["headline"].startswith(opening)
    assert causes(report) == [("fsync", "blocked", 20), ("rehash", "user", 12)]


def test_equal_intervals_have_no_cause(box):
    report = why(box, requests(""))
    assert (report["gap_ns"], causes(report)) == (0, [])
    assert "no longer than the typical 2.00 ms" in report["headline"]


def test_intervals_slowed_by_being_sampled_are_not_blamed_on_the_samples(box):
    """Each round takes a period, and its sample falls in the one request that takes longer."""
    report = why(box, "stream traits=states\nrepeat 100\n"
                      "begin request\nrun 88us main;serve\nend request\n"
                      "repeat 19\nbegin request\nrun 48us main;serve\nend request\ndone\ndone")
    assert causes(report) == []
    assert "being sampled" in warnings(report)


@pytest.mark.parametrize("description, options, advice", [
    ("repeat 7\nbegin request\nrun 9ms main\nend request\ndone", [], "Record for longer"),
    (requests(REHASH), ["--slow", ">1s"], "picks none"),
    (requests(REHASH), ["--slow", "slowest 99%"], "pick fewer"),
    (requests(REHASH), ["-f", "tid == 7"], "has 0"),
    (requests("run 30us main;rare", "run 10us main", rounds=3), [], "-F"),
], ids=["few intervals", "none slow", "none typical", "all filtered", "few samples"])
def test_not_enough_data_says_what_to_do(box, description, options, advice):
    report = why(box, description, *options)
    assert (report["enough_data"], report["rows"]) == (False, [])
    assert report["headline"].startswith("not enough data") and advice in report["headline"]


@pytest.mark.parametrize("confinement, overlapping", [("", 100), ("tid={}", 0)])
def test_warns_of_intervals_that_overlap_on_the_same_threads(box, confinement, overlapping):
    threads = "stream traits=states\nthread 1\nrun 1 main\nthread 2\nrun 1 main\n"
    report = why(box, threads + "".join(
        f"label request {i * 5}ms {i * 5 + 8}ms {confinement.format(1 + i % 2)}\n"
        for i in range(100)))
    assert report["overlapping_count"] == overlapping
    assert ("overlap" in warnings(report)) == bool(overlapping)


def test_lists_what_overlaps_the_slow_intervals_and_not_what_overlaps_all(box):
    ticks = "thread 200\nrepeat 500\nbegin tick\nrun 1ms tick\nend tick\nblock 4ms\ndone"
    report = why(box, requests(f"open backup\n{FSYNC}\nclose backup\nbegin gc{REHASH}\nend gc")
                 + "label load 0 3\n" + ticks)
    assert [(row["name"], row["kind"], row["slow_share"], row["typical_share"], row["slow_count"])
            for row in report["overlaps"]] == [
        ("backup", "label", pytest.approx(20 / 34), 0, 30),
        ("gc", "timer", pytest.approx(12 / 34), 0, 30)]


def test_the_only_label_or_timer_need_not_be_named(box):
    synthesize(box, requests(REHASH))
    assert box.report("test.er", "--view", "why")["label"] == "request"


@pytest.mark.parametrize("options, status, message", [
    ([], 2, '"request", "gc"'),
    (["--label", "requets"], 1, 'did you mean "request"'),
    (["--label", "request", "--slow", "slowish"], 2, "--slow"),
])
def test_bad_requests_are_explained(box, options, status, message):
    synthesize(box, requests("begin gc\nrun 1ms main\nend gc"))
    assert message in box.run("hotspan", "report", "--view", "why", *options, status=status).stderr


def test_examples_of_the_manual_run(box):
    synthesize(box, requests(FSYNC).replace("request", "served"), "test.1.er")
    starts = [0.002 * i + 0.020 * (i // 20) for i in range(601)]
    box.write("client.csv", "start,stop\n" + "".join(
        f"{start:.3f},{stop:.3f}\n" for start, stop in zip(starts, starts[1:])))
    _, why, budget, waits = (box.run("sh", "-ec", line).stdout
                             for line in manual_examples("hotspan-latency.7")[0].splitlines())
    assert "20.0 ms blocked in fsync under save_page" in why
    assert "90.9%" in budget and "save_page" in waits
    compared = box.run("sh", "-ec", manual_examples("hotspan-diff.1")[1]).stdout
    assert "no function changed" in compared


def test_text_sums_up_the_rows_that_say_little(box):
    trifles = "\n".join(f"block {us}us main;handle;trifle_{us}" for us in (40, 30, 20, 10))
    name = synthesize(box, requests(f"{FSYNC}\n{trifles}"))
    command = "hotspan", "report", name, "--view", "why"
    brief, whole = box.run(*command).stdout, box.run(*command, "--limit", "0").stdout
    assert "fsync" in brief and "trifle_20" not in brief
    assert "more, minor or within the noise, come to +30.0 us" in brief
    assert "trifle_10" in whole and "come to" not in whole
    assert "trifle_10" in [row["name"] for row in box.report(name, "--view", "why")["rows"]]


def test_not_enough_data_is_said_in_every_format(box):
    name = synthesize(box, "repeat 3\nbegin request\nrun 1ms main\nend request\ndone")
    assert box.report(name, "--view", "why")["why_empty"].startswith("not enough data")
    for form in "text", "csv":
        result = box.run("hotspan", "report", name, "--view", "why", "--format", form)
        assert (result.stdout + result.stderr).count("not enough data") == 1


def test_time_that_a_stack_term_drops_is_put_down_to_the_filter(box):
    report = why(box, requests(FSYNC + REHASH), "-f", 'stack ~ "rehash"')
    assert "20.0 ms outside what the filter keeps, 12.0 ms in rehash" in report["headline"]
    assert "terms about stacks or CPUs do not apply" in warnings(report)
