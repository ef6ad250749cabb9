"""hotspan import, and opening the same files directly."""

import gzip
import re
import subprocess

import pytest

from support.sandbox import wait_for
from support.server_run import picked
from support.synthetic import synthesize

FOLDED = "main;parse 7\nmain;parse;operator new(unsigned long) 2\n\nmain;read_[k] 1\n"
CALL_GRAPHS = """\
# ========
# captured on    : today
Web Content 2  41/43 [001] 100.000000:    1000000 cpu-clock:u:
\t            1139 mix+0x9 (inlined)
\t            1139 Table::find(int) const+0x9 (/opt/my app (deleted))
\t            1200 main+0x20 (/opt/my app (deleted))

Web Content 2  41/43 [001] 100.000500:    1 page-faults:u:
\t            1200 main+0x20 (/opt/my app (deleted))

server  41/41 [000] 100.500000:    1000000 cpu-clock:u:
\tffffffff81000010 schedule+0x1 ([kernel.kallsyms])
\t           27000 [unknown] (/lib/libc.so.6)
\tffffffffffffffff [unknown] ([unknown])
"""
FLAT = """\
          server    41  7.000000:     250000 cycles:u:      55d0 work+0x10 (/bin/server)
          server    41  7.002000:     250000 cycles:u:      55d4 work+0x14 (/bin/server)
          server    41  7.004000:     250000 cycles:u:      7f10 memcpy+0x4 (/lib/libc.so.6)
"""


def folded(box, *arguments):
    return set(box.run("hotspan", "export", "--format", "folded", *arguments).stdout.splitlines())


@pytest.mark.parametrize("encoding, line_end", [
    ("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_folded_stacks_open_directly_however_they_were_saved(box, encoding, line_end):
    box.write("stacks", FOLDED.strip().replace("\n", line_end).encode(encoding))
    assert folded(box, "stacks") == {
        "main;parse 7", "main;parse;operator new(unsigned long) 2", "main;read 1"}


def test_samples_with_no_frames_still_count(box):
    box.write("stacks", " 4\nmain 7\n")
    assert folded(box, "stacks") == {"[unknown] 4", "main 7"}


def test_a_label_cannot_select_from_data_without_times(box):
    box.run("hotspan", "import", "-", "-o", "t.er", input=FOLDED)
    box.run("er_label", "-o", "t.er", "-n", "early", "-t", "start=0", "-t", "stop=1")
    assert "holds no times" in box.run("hotspan", "report", "--include", "early", status=1).stderr


def test_a_count_is_not_spelled_out_in_memory(box):
    box.run("hotspan", "import", "-", "-o", "t.er", input="main 900000000000\n")
    assert box.report("t.er")["rows"][0]["self_samples"] == 900_000_000_000


def test_perf_script_keeps_its_stacks_threads_and_times(box):
    box.run("hotspan", "import", "-", "-o", "t.er", input=CALL_GRAPHS)
    assert folded(box, "t.er", "--metric", "page-faults") == {"main 1"}
    box.run("er_label", "-o", "t.er", "-n", "late", "-t", "start=0.5")
    assert folded(box, "t.er", "--exclude", "late") == {"main;Table::find(int) const;mix 1"}
    assert folded(box, "t.er", "-f", "late && cpu == 0") == {
        "[truncated];[unknown in libc.so.6];schedule 1"}
    assert {(row["name"], row["pid"], row["tid"])
            for row in box.report("t.er", "--view", "threads")["rows"]} == {
                ("Web Content 2", 41, 43), ("server", 41, 41)}


def test_samples_of_cycles_count_as_their_usual_gap(box):
    report = box.report(box.write("flat", FLAT))
    assert [(row["name"], row["object"], row["self_ns"]) for row in report["rows"]] == [
        ("work", "server", 4_000_000), ("memcpy", "libc.so.6", 2_000_000)]


def script(*samples):
    """The text of (thread and CPU, microseconds, period, event, function) samples."""
    return "".join(f"app {where} {5 + us / 1e6:.6f}: {period} {event}:\n"
                   f"\t 4010 {name}+0x10 (/opt/app)\n\t 4100 main+0x8 (/opt/app)\n\n"
                   for where, us, period, event, name in samples)


def selves(report, key):
    return {row["name"]: row[key] for row in report["rows"] if row[key]}


def test_samples_weigh_their_periods(box):
    text = script(*[(7, us, 1, "cycles:P", "wake") for us in range(30)],
                  *[(7, 1000 * ms + 29, 3_000_000, "cycles:P", "work") for ms in range(1, 11)])
    box.write("text", text)
    assert selves(box.report("text", "--metric", "cycles"), "self_value") == {
        "work": 30_000_000, "wake": 30}
    assert selves(box.report("text"), "self_ns") == {"work": 10_000_000}


def test_idle_cpus_do_not_shorten_the_period(box):
    box.write("text", script(*[
        (where, 1000 * ms + 10 * cpu, 2_000_000, "cycles", name) for ms in range(10)
        for cpu, (where, name) in enumerate([("7 [000]", "work"), ("0 [001]", "idle"),
                                             ("0 [002]", "idle"), ("0 [003]", "idle")])]))
    assert selves(box.report("text"), "self_ns") == {"work": 10_000_000, "idle": 30_000_000}


@pytest.mark.parametrize("events, metrics, default", [
    (["cpu_atom/cycles/P", "cpu_core/cycles/P"], ["cpu", "cycles"], {"a": 1, "b": 1}),
    (["cpu_atom/cycles:Pu/", "cpu_core/cycles:Pu/"], ["cpu", "cycles"], {"a": 1, "b": 1}),
    (["cycles:u", "cycles:k"], ["cpu", "cycles:u", "cycles:k"], {"a": 1, "b": 1}),
    (["cycles", "cycles:u"], ["cpu", "cycles", "cycles:u"], {"a": 1}),
    (["cycles", "task-clock/freq=99/u"], ["cpu", "cycles"], {"b": 1}),
    (["sched:sched_switch", "cpu/event=0x3c,umask=0x1/"],
     ["sched:sched_switch", "cpu/event=0x3c,umask=0x1/"], {"a": 1}),
])
def test_every_event_is_a_metric(box, events, metrics, default):
    box.write("text", script((7, 0, 900, events[0], "a"), (7, 9, 900, events[1], "b")))
    report = box.report("text")
    assert [metric["name"] for metric in report["info"]["metrics"]] == metrics
    assert selves(report, "self_samples") == default


GRAPH = ("\t            11b8 _ZN4shop4Cart5totalEi+0x1c (/opt/app)\n{}"
         "\t            1194 main (/opt/app)\n")
INLINE = "      557516fc01b8 shop::Cart::total+0x1c (/opt/app)"


@pytest.mark.parametrize("sample, thread", [
    ("my app 2 16 U      9.213531:     250000   cpu-clock: \n" + GRAPH, ("my app 2", 16)),
    ("app 16 [003] K  2026-01-05 10:00:00.250000  9.213531: 250000 cpu-clock: \n" + GRAPH,
     ("app", 16)),
    ("app 16  9.213531:     250000   cpu-clock: \n" + GRAPH + " ilen: 3 insn: 48", ("app", 16)),
    ("app 16  9.213531:     250000 \n" + GRAPH + " 0x11b8/0x1194/P/-/-/0", ("app", 16)),
    ("app 16     250000   cpu-clock: \n" + GRAPH, ("app", 16)),
    ("app 16   cpu-clock: \n" + GRAPH, ("app", 16)),
    ("app 16 \n" + GRAPH, ("app", 16)),
    ("16  9.213531:   cpu-clock: \n" + GRAPH, ("", 16)),
    ("app  9.213531:   cpu-clock: \n" + GRAPH, ("app", 0)),
    ("\n" + GRAPH, None),
    ("   app 16  9.213531:     250000   cpu-clock:" + INLINE + " insn: 48 01 c2", ("app", 16)),
    ("   app 16  9.213531:     250000   cpu-clock:" + INLINE + "\n|4   s += i;", ("app", 16)),
    ("   app 16  9.213531:     250000" + INLINE, ("app", 16)),
    ("   app 16     250000   cpu-clock:" + INLINE, ("app", 16)),
    ("   app 16  9.213531:  1 page-faults:     7f0000001000 [unknown] (//anon)" + INLINE,
     ("app", 16)),
], ids=range(15))
def test_perf_script_may_print_any_fields(box, sample, thread):
    box.write("text", (sample.format("") + "\n") * 3)
    rows = box.report("text")["rows"]
    assert [(row["name"], row["object"], row["self_samples"]) for row in rows] == [
        ("shop::Cart::total", "app", 3), ("main", "app", 0)][:1 + ("main" in sample)]
    if thread:
        row, = box.report("text", "--view", "threads")["rows"]
        assert (row["name"], row["tid"]) == thread


def test_source_lines_and_lost_samples_are_kept(box):
    box.write("text", "app 16 9.1: 5 cpu-clock:\n" + GRAPH.format("  cart.cc:41\n") +
              "\napp 16 9.2: PERF_RECORD_LOST lost 25\n")
    report = box.report("text", "--view", "lines")
    assert [(row["file"], row["line"]) for row in report["rows"]] == [("cart.cc", 41)]
    assert report["info"]["lost"] == 25


def test_folded_counts_may_have_fractions(box):
    report = box.report(box.write("stacks", "main;parse 0.25\nmain;_ZN4shop4emitEv 7.5e-1\n"))
    assert selves(report, "self_ns") == {"parse": 250_000, "shop::emit": 750_000}
    assert selves(report, "self_samples") == {"parse": 25, "shop::emit": 75}


def test_two_counts_are_before_and_after(box):
    box.write("stacks", "main;parse 300 100\nmain;emit;parse 0 20\nmain;gone 9 0\n")
    assert folded(box, "stacks") == {"main;parse 100", "main;emit;parse 20"}
    assert [(row["name"], row["base_ns"], row["ns"])
            for row in box.report("stacks", "--view", "diff", "--limit", "2")["rows"]] == [
        ("parse", 300_000_000, 120_000_000), ("gone", 9_000_000, 0)]
    box.write("stacks", "main;worker 3 100\nmain 20\n")
    assert folded(box, "stacks") == {"main;worker 3 100", "main 20"}


def test_a_pprof_export_comes_back_with_every_metric_and_line(box):
    name = synthesize(box, "run 9ms main;work@app.go:7\nrun 2ms [kernel]\n"
                           "metric inuse_space 4096 main;grow@app.go:12 unit=bytes")
    box.run("hotspan", "export", name, "-o", "t.pb.gz")
    for metric in "cpu", "inuse_space":
        ours, back = (box.report(path, "--view", "lines", "--metric", metric)
                      for path in (name, "t.pb.gz"))
        assert ours["info"]["metrics"] == back["info"]["metrics"]
        keys = "function", "file", "line", "self_samples", "self_value"
        assert picked(back["rows"], *keys) == picked(ours["rows"], *keys)
    box.write("cut", gzip.decompress((box.path / "t.pb.gz").read_bytes())[:-3])
    assert "cut short or damaged" in box.run("hotspan", "report", "cut", status=1).stderr


def test_perf_data_without_perf_says_what_to_do(box):
    box.write("perf.data", "PERFILE2")
    result = box.run(box.prefix / "bin" / "hotspan", "report", "perf.data", status=1,
                     env={"PATH": "/nonexistent"})
    assert "perf is not installed" in result.stderr


@pytest.mark.parametrize("content, message", [
    (FOLDED + "main;parse\n", "line 5: a folded stack ends with"),
    (FOLDED + "main -3\n", "line 5"),
    (FOLDED + "main 999999999999\n", "line 5: the counts add up"),
    (FOLDED + "ma\0in 1\n", "line 5 holds a zero byte"),
    (FLAT + "what is this\n", 'line 4: "what is this" is neither'),
    ("Dear reader,\n", "line 1: this is not an experiment"),
    ("", "is empty"),
    ("PERFILE2", "perf"),
    ("gmon\1\0\0\0", "--program"),
])
def test_malformed_input_is_refused_and_nothing_is_stored(box, content, message):
    box.write("input", content)
    assert message in box.run("hotspan", "import", "input", "-o", "t.er", status=1).stderr
    assert [path.name for path in box.path.iterdir()] == ["input"]


def test_a_stream_can_be_read_and_labelled_as_it_arrives(box):
    program = box.compile("phases.c")
    recorder = box.start("hotspan", "record", "-o", "-", "--", program, "0.3", "--step",
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    importer = box.start("hotspan", "import", "-", "-o", "live.er", stdin=recorder.stdout)
    wait_for((box.path / "live.er").exists, "the experiment")
    box.run("er_label", "-o", "live.er", "-n", "run", "-t", "start")
    assert not box.report("live.er")["info"]["complete"]
    recorder.stdin.close()
    assert (recorder.wait(), importer.wait()) == (0, 0)
    report = box.report("live.er", "--include", "run")
    assert report["info"]["complete"] and report["rows"][0]["name"] == "hash_lookup"


def test_a_cut_stream_is_kept_with_a_warning(box):
    stream = box.run("hotspan", "record", "-o", "-", "--", "sleep", "0.3", binary=True).stdout
    result = box.run("hotspan", "import", "-", input=b"Welcome!\n" + stream[:-1], binary=True)
    assert b"incomplete" in result.stderr
    assert not box.report("test.1.er")["info"]["complete"]


@pytest.mark.unsanitized
def test_gmon_out_keeps_its_calls_and_its_program(box):
    program = box.compile("phases.c", "-pg")
    box.run(program, "1")
    box.run("hotspan", "import", "gmon.out", "--program", program, "-o", "t.er")
    program.unlink()
    rows = {row["name"]: row for row in box.report("t.er")["rows"]}
    assert rows["hash_lookup"]["self_samples"] > 0
    assert rows["fill_table"]["calls"] == 1


@pytest.mark.extended
@pytest.mark.perf_event
@pytest.mark.parametrize("graph", [[], ["--user-callchains", "--call-graph", "dwarf"]])
def test_a_real_perf_recording(box, graph):
    box.run("perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", "499", *graph, "--",
            box.compile("phases.c"), "1")
    times = box.run("perf", "script", "-F", "time", "--ns").stdout.replace(":", "").split()
    box.run("hotspan", "import", box.write("text", box.run("perf", "script", "--ns").stdout))
    report = box.report("test.1.er")
    assert report["info"]["samples"] == len(times)
    assert report["info"]["duration_ns"] == pytest.approx(
        (float(times[-1]) - float(times[0])) * 1e9 + report["info"]["period_ns"], abs=1000)
    assert report["rows"][0]["name"] == "hash_lookup"
    assert ("main" in {row["name"] for row in report["rows"]}) or not graph


@pytest.mark.extended
@pytest.mark.perf_event
@pytest.mark.parametrize("graph, packed", [([], False), (["-g", "--user-callchains"], True)])
def test_totals_of_perf_data_are_those_of_perf_report(box, graph, packed):
    box.run("perf", "record", "-N", "-o", "perf.data", "-e", "cpu-clock:u,page-faults:u", "-F",
            "999", *graph, "--", box.compile("phases.c", "-fno-inline"), "0.3")
    theirs = box.run("perf", "report", "-i", "perf.data", "--stdio", "--no-children", "-g", "none",
                     "-F", "period,sample,sym").stdout.split("# Samples:")[1:]
    data = (box.path / "perf.data").read_bytes()
    box.run("hotspan", "import", "-", "-o", "t.er", binary=True,
            input=gzip.compress(data) if packed else data)
    for metric, text in zip(["cpu", "page-faults"], theirs, strict=True):
        for path in "perf.data", "t.er":
            report = box.report(path, "--metric", metric)
            assert sum(selves(report, "self_value").values()) == \
                int(re.search(r"Event count \(approx.\): (\d+)", text)[1])
        period, samples, name = re.search(r"^ +(\d+) +(\d+) +\[.\] (\S+)", text, re.M).groups()
        if metric == "cpu":
            assert (name, int(period), int(samples)) in picked(report["rows"], "name", "self_value",
                                                               "self_samples")


def test_a_pprof_export_names_its_program_first(box):
    name = synthesize(box, "samples 3 libc.so.6!start;main;[kernel]!schedule")
    box.run("hotspan", "export", name, "-o", "out.pb.gz")
    assert box.report("out.pb.gz")["info"]["command"].endswith("app")
