"""What a wait is on, whom it is behind, and the estimates for waits that were not seen."""

import json
import shutil
import subprocess

import pytest

from support.recording import unshare
from support.sandbox import WORKLOADS
from support.synthetic import synthesize

MS = 1_000_000
LOCK = "main;lookup;libc.so.6!pthread_mutex_lock"
FUTEX = "main;lookup;libc.so.6!syscall"


def places(box, name, *options):
    return box.report(name, "--view", "waits", *options)["places"]


def place_under(found, under):
    return next(place for place in found if place["under"] == under)


def holder_of(place):
    return place["holder"] and (place["holder"]["thread"], place["holder"]["function"])


def rounds(*threads):
    """Each thread is a name and what it does in one round of 30 ms."""
    return "stream traits=states" + "".join(
        f"\nthread 100/{100 + i} {name}\nrepeat 10\n{work}\ndone"
        for i, (name, work) in enumerate(threads))


def waiter(settings, stack=FUTEX):
    return "worker", f"run 1ms main;parse;spin\nblock 20ms {stack} {settings}\nrun 9ms main;reply"


JANITOR = "janitor", ("run 21100us keeper;rebuild_cache;spin\n"
                      "block 8900us keeper;libc.so.6!usleep")
SLEEPER = "sleeper", "run 1ms ticker\nblock 29ms ticker;libc.so.6!usleep"
SPINNER = "spinner", "run 30ms encode"


@pytest.mark.parametrize("threads, expected", [
    pytest.param([waiter("on=cache owner=100/101"), JANITOR, SPINNER],
                 ("janitor", "rebuild_cache"), id="a mutex's owner"),
    pytest.param([waiter("on=cache among=100 woken=0"), JANITOR, SLEEPER],
                 ("janitor", "rebuild_cache"), id="the only thread that ran"),
    pytest.param([waiter("on=cache among=100/101 woken=0"), JANITOR, SPINNER],
                 ("janitor", "rebuild_cache"), id="the one that serves the other end"),
    pytest.param([waiter("on=cache among=100 woken=0"), JANITOR, SPINNER], None,
                 id="one of two that ran"),
    pytest.param([waiter("on=cache among=100 woken=0 timeout=20ms"), SPINNER], None,
                 id="a wait that timed out"),
    pytest.param([waiter("on=db:5432 kind=socket woken=0"), SPINNER], None,
                 id="a peer that was not recorded"),
])
def test_a_holder_is_named_only_when_it_is_known(box, threads, expected):
    assert holder_of(place_under(places(box, synthesize(box, rounds(*threads))), "lookup")) \
        == expected


@pytest.mark.parametrize("stack, name", [
    ("main;take;std::sync::mpsc::Receiver::recv;std::thread::park;libc.so.6!syscall",
     "std::sync::mpsc::Receiver::recv"),
    ("main;take;std::future::get;libstdc++.so.6!std::_M_futex_wait_until;libc.so.6!syscall",
     "std::future::get"),
    ("main;take;std::net::TcpStream::read;libc.so.6!recv", "recv"),
    ("main;take;libc.so.6!syscall", "syscall"),
    ("libc.so.6!start_thread;std::thread::start;tokio::worker::run;libc.so.6!syscall", "syscall"),
])
def test_a_bare_system_call_is_named_by_what_the_program_called(box, stack, name):
    found = places(box, synthesize(box, rounds(waiter("", stack))))
    assert [place["name"] for place in found] == [name]


def test_a_waiter_that_hands_the_lock_on_is_not_its_holder(box):
    first = "first", f"block 21ms {FUTEX} on=cache among=100 woken=0\nrun 1ms main;lookup\n" \
                     "block 8ms main;libc.so.6!usleep"
    second = "second", "block 22ms main;count;libc.so.6!syscall on=cache among=100 woken=0\n" \
                       "run 8ms main;reply;spin"
    found = places(box, synthesize(box, rounds(first, JANITOR, second)))
    assert holder_of(place_under(found, "count")) == ("janitor", "rebuild_cache")


def test_a_chain_of_holders_is_followed(box):
    middle = "middle", ("block 21ms serve;save;libc.so.6!pthread_mutex_lock on=disk owner=100/102\n"
                        "run 9ms serve")
    name = synthesize(box, rounds(waiter("on=cache owner=100/101", LOCK), middle, JANITOR))
    assert place_under(places(box, name), "lookup")["holder"] == {
        "pid": 100, "tid": 101, "thread": "middle", "function": "save",
        "holder": {"pid": 100, "tid": 102, "thread": "janitor", "function": "rebuild_cache"}}


def test_each_object_is_a_row_unless_there_are_many(box):
    def read_from(*peers):
        return places(box, synthesize(box, "stream traits=states\n" + "\n".join(
            f"block {20 - i}ms main;ask;libc.so.6!read on={peer} kind=socket"
            for i, peer in enumerate(peers))))
    assert [(place["on"], place["ns"] / MS) for place in read_from("a:1", "b:2", "a:1")] == [
        ("a:1", 38), ("b:2", 19)]
    assert [(place["on"], place["count"]) for place in read_from(*range(15))] == [(None, 15)]


@pytest.mark.parametrize("call, kind, idle", [("read", "client", True), ("poll", "socket", False)])
def test_reading_a_client_is_idle_and_polling_a_server_is_not(box, call, kind, idle):
    name = synthesize(box, rounds(*[
        ("worker", f"run 1ms main\nblock 29ms main;get;libc.so.6!{call} on=a:1 kind={kind}")] * 4))
    assert [place["idle"] for place in places(box, name)] == [idle]


@pytest.mark.parametrize("kind, idle", [("listener", True), ("client", False)])
def test_a_busy_worker_is_idle_while_it_polls_for_connections(box, kind, idle):
    name = synthesize(box, rounds(waiter(f"on=app.sock kind={kind}", "main;libc.so.6!select")))
    assert [place["idle"] for place in places(box, name)] == [idle]


@pytest.mark.perf_event
@pytest.mark.parametrize("family, address",
                         [("AF_UNIX", "app.sock"), ("AF_INET", ("127.0.0.1", 0))])
def test_a_listening_socket_is_told_from_an_accepted_one(box, family, address):
    box.run("hotspan", "record", "-o", "run.er", "--", "/usr/bin/python3", "-c", f"""
import select, socket
def await_connection(): select.select([server], [], [], 0.5)
def await_request(): select.select([accepted], [], [], 0.5)
server, client = socket.socket(socket.{family}), socket.socket(socket.{family})
server.bind({address!r})
server.listen()
client.connect(server.getsockname())
accepted = server.accept()[0]
await_connection()
await_request()""")
    found = places(box, "run.er")
    assert place_under(found, "await_connection")["idle"]
    assert not place_under(found, "await_request")["idle"]


def python_stack(*frames):
    """Each frame is the standard library's, unless it has a file."""
    return ";".join(f"[python]!{frame}" + ("" if "@" in frame else "@/usr/lib/python3.11/x.py:1")
                    for frame in ("<module>@shop.py:1", *frames))


@pytest.mark.parametrize("frames, under", [
    (["BaseServer.serve_forever", "_PollLikeSelector.select"], "BaseServer.serve_forever"),
    (["BaseServer.serve_forever", "Handler.handle", "SocketIO.readinto"], "Handler.handle"),
    (["BaseServer.serve_forever", "Shop.do_GET@shop.py:9", "urlopen"], "Shop.do_GET"),
    ([], "<module>"),
])
def test_a_wait_is_under_a_scripts_top_level_only_if_that_made_the_call(box, frames, under):
    name = synthesize(box, rounds(("shop", f"block 30ms {python_stack(*frames)};libc.so.6!poll")))
    assert [place["under"] for place in places(box, name)] == [under]


def test_people_see_the_public_name_of_a_call(box):
    name = synthesize(box, rounds(waiter("", "main;take;libc.so.6!__new_sem_wait_slow64")))
    assert " sem_wait  take " in box.run("hotspan", "report", name, "--view", "waits").stdout
    assert places(box, name)[0]["name"] == "__new_sem_wait_slow64"


SLOW_LOCK = f"""stream traits=states
    thread 100 worker
    repeat 10
        repeat 19
            begin request\nrun 1ms main;parse\nend request
        done
        begin request\nrun 1ms main;parse\nblock 14ms {LOCK} on=cache_lock owner=100/101
        end request
    done
    thread 101 janitor
    run 340ms keeper;rebuild_cache"""


def test_why_says_where_on_what_and_behind_whom(box):
    report = box.report(synthesize(box, SLOW_LOCK), "--view", "why")
    assert report["headline"].endswith(
        ": 14.0 ms waiting for cache_lock in lookup, held by thread janitor in rebuild_cache.")
    assert (report["rows"][0]["on"], holder_of(report["rows"][0])) == (
        "cache_lock", ("janitor", "rebuild_cache"))
    assert "pid=100;tid=101;thread=janitor;function=rebuild_cache" in box.run(
        "hotspan", "report", "--view", "why", "--format", "csv").stdout


def test_the_caller_is_the_last_thing_that_a_narrow_table_drops(box):
    caller = "look_up_the_customer"
    synthesize(box, SLOW_LOCK.replace("lookup", caller))
    for view in "waits", "why":
        text = box.run("env", "COLUMNS=80", "hotspan", "report", "--view", view).stdout
        assert any("pthread_mu" in line and caller in line for line in text.splitlines()), text


def test_a_snapshot_keeps_objects_and_holders(box):
    name = synthesize(box, rounds(waiter("on=cache among=100 woken=1ms"), JANITOR, SLEEPER))
    box.run("hotspan", "snapshot", name, "-o", "copy.er")
    assert places(box, "copy.er") == places(box, name)
    assert place_under(places(box, "copy.er"), "lookup")["holder"]["thread"] == "janitor"


def test_an_object_outlasts_its_segment(box):
    name = synthesize(box, f"stream traits=states segment=1s\nblock 5 {LOCK} on=cache\n"
                           "thread 101\nrun 5 encode")
    assert places(box, name, "-f", "time in 3.2..3.4")[0]["on"] == "cache"


def test_the_trace_has_the_waits(box):
    box.run("hotspan", "export", synthesize(box, SLOW_LOCK), "--format", "trace", "-o", "t.json")
    waits = [event for event in json.loads((box.path / "t.json").read_text())["traceEvents"]
             if event["cat"] == "wait"]
    assert [(wait["dur"], wait["args"]) for wait in waits] == 10 * [(14000, {
        "in": "pthread_mutex_lock", "under": "lookup", "on": "cache_lock", "holder_tid": 101})]


def test_time_from_waking_to_running_is_not_blocked(box):
    name = synthesize(box, "stream traits=states,sampled_waits\nrepeat 10\nrun 1ms main\n"
                           "block 9ms main;save;libc.so.6!fsync woken=4ms\ndone\nrun 1ms main")
    report = box.report(name, "--view", "waits")
    assert (report["blocked_ns"], report["preempted_ns"]) == (50 * MS, 40 * MS)
    assert [(place["ns"], place["woken_ns"]) for place in report["places"]] == [(50 * MS, 40 * MS)]
    rows = box.report(name, "--metric", "wall")["rows"]
    assert next(row["total_ns"] for row in rows if row["name"] == "save") == 90 * MS


def test_unseen_waits_take_the_stacks_of_seen_ones_of_their_length(box):
    """One in ten of the brief waits is seen, and half of the longer ones."""
    brief = "run 10us main\nblock 100us {}\n"
    longer = "run 10us main\nblock 1ms {}\n"
    name = synthesize(box, "stream traits=states,sampled_waits\nrepeat 100\n"
                      + brief.format(LOCK + " on=queue") + 9 * brief.format("")
                      + longer.format("main;save;libc.so.6!fsync") + longer.format("")
                      + "done\nrun 1ms main\nblock 50ms\nrun 1ms main")
    assert [(place["under"], place["on"], place["ns"] / MS, place.get("estimated", False),
             round(place["error_ns"] / MS)) for place in places(box, name)] == [
        ("save", None, 200, True, 20), ("lookup", "queue", 100, True, 18),
        (None, None, 50, False, 0)]


def test_a_preempted_thread_is_where_it_was_sampled(box):
    name = synthesize(box, "stream traits=states,sampled_waits\nrun 20ms main;compute\n"
                           "run 1ms main;barrier\n"
                           "repeat 300\nrun 10us main;barrier\npreempt 3ms\ndone")
    rows = box.report(name, "--metric", "wall")["rows"]
    assert [(row["name"], row["self_ns"] / MS, row.get("estimated", False))
            for row in rows[:2]] == [("barrier", 904, True), ("compute", 20, False)]


@pytest.fixture(scope="module")
def contention(module_box):
    return module_box.compile("latency/contention.c", "-pthread")


def record(box, *command, options=()):
    return box.run("hotspan", "record", "-o", "run.er", "--force", *options, "--", *command).stdout


def waited_ns(found, under):
    return sum(place["ns"] + place["woken_ns"] for place in found if place["under"] == under)


@pytest.mark.parametrize("sampler", [pytest.param("perf", marks=pytest.mark.perf_event), "ptrace"])
def test_planted_locks_and_sockets_have_their_times_objects_and_holders(module_box, contention,
                                                                        sampler):
    """Each is within 15% of what the program measured, which includes getting a CPU again. A busy
    machine widens that by the stated error, and by the polls that come late. There only a mutex's
    owner is sure to be found, but no holder may be wrong."""
    truth = json.loads(record(module_box, contention, "planted", 1,
                              options=["--sampler", sampler, "-F", 999]))
    found = places(module_box, "run.er")
    for under, on, holder in [
            ("lookup", "cache_lock", ("janitor", "rebuild_cache")),
            ("count", "stats_lock", ("flusher", "flush_stats")),
            ("ask_database", f"127.0.0.1:{truth['port']}", ("database", "run_query")),
            ("ask_search", "search.sock", ("search", "rank_results"))]:
        place = place_under(found, under)
        polls_ns = place["count"] * 3 * MS if sampler == "ptrace" else 0
        assert waited_ns(found, under) == pytest.approx(
            truth[under], abs=0.15 * truth[under] + place["error_ns"] + polls_ns), under
        assert (place["on"], place["idle"]) == (on, False)
        assert holder_of(place) in ([holder] if under == "lookup" else [holder, None])


@pytest.mark.perf_event
def test_holders_are_found_in_a_container_with_ids_of_its_own(module_box, contention):
    container = unshare(module_box, "--pid", "--fork")
    record(module_box, *container, contention, "planted", 1)
    place = place_under(places(module_box, "run.er"), "lookup")
    assert holder_of(place) == ("janitor", "rebuild_cache")
    record(module_box, *container, "/usr/bin/python3", "-c",
           "import subprocess; subprocess.run(['sleep', '0.3'])")
    [child] = [row["pid"] for row in module_box.report("run.er", "--view", "processes")["rows"]
               if row["name"] == "sleep"]
    assert f"child {child}" in [place["on"] for place in places(module_box, "run.er")]


@pytest.mark.perf_event
def test_why_follows_a_request_through_a_pipeline(module_box, contention):
    log = record(module_box, contention, "log", 1)
    module_box.run("er_label", "-o", "run.er", "-n", "request", "--import", "-", input=log)
    report = module_box.report("run.er", "--view", "why")
    assert "which waited for thread search in spin under rank_results" in report["headline"]


@pytest.mark.perf_event
@pytest.mark.extended
def test_waits_of_100_microseconds_are_estimated(module_box, contention):
    """The share of each function is right within one and a half times its stated error."""
    truth = json.loads(record(module_box, contention, "brief", 1))
    report = module_box.report("run.er", "--view", "waits")
    assert report["unplaced_ns"] < 0.1 * report["blocked_ns"]
    seldom = place_under(report["places"], "seldom")
    expected_ns = (report["blocked_ns"] - report["unplaced_ns"]) * truth["seldom"] / sum(
        truth.values())
    assert seldom["estimated"] and seldom["error_ns"] < 0.5 * expected_ns
    assert seldom["ns"] == pytest.approx(expected_ns, abs=1.5 * seldom["error_ns"])


@pytest.mark.extended
@pytest.mark.parametrize("compiler, source, under, on", [
    ("go", "locks.go", "main.updateLedger", "main.ledgerLock"),
    ("rustc", "locks.rs", "locks::update_ledger", "locks::LEDGER_LOCK"),
])
def test_a_contended_lock_names_the_function_of_the_user(box, compiler, source, under, on):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    options = ["build"] if compiler == "go" else ["-O", "-g"]
    subprocess.run([compiler, *options, "-o", box.path / "locks", WORKLOADS / "latency" / source],
                   check=True)
    true_ns = int(record(box, "./locks"))
    first = places(box, "run.er")[0]
    assert (first["under"], first["on"], first["idle"]) == (under, on, False)
    assert first["ns"] + first["woken_ns"] == pytest.approx(true_ns, rel=0.2)
