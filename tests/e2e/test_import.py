"""hotspan import, and opening the same files directly."""

import subprocess

import pytest

from support.sandbox import wait_for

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
    result = box.run("hotspan", "import", "-", "-o", "t.er", input=CALL_GRAPHS)
    assert "1 samples of events other than" in result.stderr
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


@pytest.mark.parametrize("content, message", [
    (FOLDED + "main;parse\n", "line 5: a folded stack ends with"),
    (FOLDED + "main -3\n", "line 5"),
    (FOLDED + "main 999999999999\n", "line 5: the counts add up"),
    (FOLDED + "ma\0in 1\n", "line 5 holds a zero byte"),
    (FLAT + "what is this\n", 'line 4: "what is this" is neither'),
    ("Dear reader,\n", "line 1: this is not an experiment"),
    ("", "is empty"),
    ("PERFILE2", "perf script -i"),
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
