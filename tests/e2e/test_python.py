"""Python's own functions and lines, in one stack with the native code that they call."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.chains import chains
from support.recording import (await_flush, both_samplers, described, finish, record, rows,
                               start_recording, times_ms)
from support.sandbox import WORKLOADS
from support.synthetic import synthesize

SCENES = (WORKLOADS / "scripts" / "scenes.py").read_text()
# `./dev test-pythons` names other builds. Debian's is stripped, and linked with no libpython.
PYTHONS = os.environ.get("HOTSPAN_PYTHONS", "/usr/bin/python3").split()
CALLERS = {
    "native_method": "turns;turn;total",
    "native_generator": "turns;turn;générer",
    "native_callback": "turns;turn;callback",
    "native_coroutine": "coroutine",
}


@pytest.fixture(params=PYTHONS, ids=lambda path: Path(path).resolve().name)
def scenes(request, box):
    box.compile("scripts/leaves.c", "-shared", "-fPIC", output="libleaves.so")
    return [request.param, box.write("scenes.py", SCENES)]


def script_chains(box, *options, weight="self_samples"):
    """The workload's own frames of each stack, by their last names, after any [truncated]."""
    own = {*re.findall(r"def (\w+)", SCENES), *CALLERS, "only_method", "only_callback",
           "[truncated]", "[GIL wait]"}
    found = Counter()
    for chain, count in chains(box, "x.er", *options, weight=weight).items():
        names = [name.rpartition(".")[2] for name in chain.split(";")]
        found[";".join(name for name in names if name in own)] += count
    return found


def assert_leaves_have_their_callers(found, callers):
    verdicts = Counter()
    for chain, count in found.items():
        leaf = chain.rpartition(";")[2]
        if leaf in CALLERS:
            verdicts["marked" if chain.startswith("[truncated]") else
                     "right" if chain == f"{callers}{CALLERS[leaf]};{leaf}" else chain] += count
    right, marked = verdicts.pop("right", 0), verdicts.pop("marked", 0)
    assert right >= max(15, marked)
    assert verdicts.total() <= 0.02 * right, verdicts


def line_of(text):
    return next(number for number, line in enumerate(SCENES.splitlines(), 1) if text in line)


@both_samplers
def test_brief_calls_through_generators_coroutines_and_callbacks(box, scenes, sampler):
    record(box, "--sampler", sampler, "--", *scenes, "mixed", 0.6)
    assert_leaves_have_their_callers(script_chains(box), "mixed;")


@both_samplers
def test_threads_and_forked_workers_and_their_waits_for_the_gil(box, scenes, sampler):
    record(box, "--sampler", sampler, "--", *scenes, "workers", 2)
    pids = {row["pid"] for row in rows(box, "--view", "threads")}
    assert len(pids) == 2
    for pid in pids:
        assert_leaves_have_their_callers(script_chains(box, "-f", f"pid == {pid}"), "mixed;")
    waits = script_chains(box, "--metric", "wall", weight="self_ns")
    assert any(re.fullmatch(r"mixed;.*\[GIL wait\]", chain) for chain in waits)
    assert waits["workers"] > waits["workers;[GIL wait]"]  # joining a thread is another wait


@both_samplers
def test_a_running_interpreter_is_attached_to(box, scenes, sampler):
    target = box.start(*scenes, "obedient", 0.5, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    target.stdout.readline()
    collector = start_recording(box, "--sampler", sampler, "-p", target.pid)
    await_flush(box)
    target.communicate(b"\n")
    finish(collector)
    assert_leaves_have_their_callers(script_chains(box), "obedient;mixed;")
    assert script_chains(box, "--metric", "wall", weight="self_ns")["obedient"] > 0


@pytest.mark.perf_event
@pytest.mark.measures_time
def test_a_sleep_between_bursts_takes_none_of_their_time(box, scenes):
    truth = float(record(box, "-F", 2000, "--", *scenes, "bursts", 1).stdout)
    cpu = times_ms(box)
    working = cpu["three_quarters"] + cpu["one_quarter"]
    assert cpu["three_quarters"] / working == pytest.approx(truth, abs=0.04)
    assert cpu.get("nap", 0) < 0.02 * working
    assert times_ms(box, "--metric", "wall")["nap"] > 0.3 * working


@pytest.mark.perf_event
def test_a_function_at_the_address_of_a_freed_one_has_its_own_name(box, scenes):
    record(box, "--", *scenes, "short_lived", 0.5)
    found = script_chains(box)
    leaves = {chain: count for chain, count in found.items() if ";native_" in chain}
    assert sum(leaves.values()) > 100
    assert not [chain for chain in leaves
                if "only_" in chain and not re.search(r"only_(\w+);native_\1$", chain)]


@pytest.mark.perf_event
@pytest.mark.parametrize("root", [False, pytest.param(True, marks=pytest.mark.privileged)],
                         ids=["probed", "as root"])
def test_kernel_time_and_waits_are_under_the_functions_that_called(box, scenes, root):
    record(box, "--", *scenes, "system_calls", 4, root=root)
    in_kernel = chains(box, "x.er", "-f", "object ~ kernel", "--min-percent", 0,
                       weight="self_ns", root=root)
    for call, caller in [(r"(?!ask_)\w*stat\w*", "ask_status"), (r"\w*read", "read_zeros")]:
        found = Counter()
        for chain, time_ns in in_kernel.items():
            if re.search(rf";(system_calls|\[unknown in python\]);(.+;)?{call}$", chain):
                found["marked" if "[unknown in python]" in chain else
                      "right" if f";system_calls;{caller};" in chain else chain] += time_ns
        right, marked = found.pop("right", 0), found.pop("marked", 0)
        assert right > marked and found.total() <= 0.02 * right, found
    sleeps = {row["name"]: row["total_ns"]
              for row in box.report("x.er", "--metric", "wall", "-f", 'stack ~ "sleep|select"',
                                    root=root)["rows"]}
    assert sleeps["nap"] > sleeps.get("[unknown in python]", 0) * 10 and sleeps["doze"] > 0


def test_lines_source_and_native_frames(box, scenes):
    record(box, "--", *scenes, "compress", 0.4)
    functions = {row["name"]: row for row in rows(box)}
    assert functions["compress"]["object"] == "[python]"
    assert functions["deflate"]["total_ns"] > functions["compress"]["total_ns"] / 2
    assert "_PyEval_EvalFrameDefault" not in functions
    assert any(re.search(r";_PyEval_EvalFrameDefault.*;<module>;(.+;)?compress;.+;deflate", chain)
               for chain in chains(box, "x.er", "--native"))
    hottest = max(rows(box, "--view", "source", "--function", "compress@scenes.py"),
                  key=lambda row: row["total_ns"] or 0)
    assert hottest["line"] == line_of("zlib.compress(") and "zlib.compress(" in hottest["text"]
    box.run("hotspan", "snapshot", "x.er", "-o", "copy.er")
    for options in [], ["--native"]:
        assert chains(box, "copy.er", *options) == chains(box, "x.er", *options)


def test_no_scripts_reads_no_interpreter(box, scenes):
    record(box, "--no-scripts", "--", *scenes, "compress", 0.2)
    functions = times_ms(box)
    assert "_PyEval_EvalFrameDefault" in functions and "<module>" not in functions


def test_an_unknown_version_keeps_its_native_frames_with_one_note(box):
    source = box.write("future.c", """
        const unsigned long Py_Version = 0x036300f0;
        char _PyRuntime[4096];
        void _PyEval_EvalFrameDefault(void) { for (volatile long i = 0; i < 1000000000; i++); }
        int main(void) { _PyEval_EvalFrameDefault(); }""")
    box.run("gcc", "-rdynamic", source, "-o", "future")
    record(box, "--", "sh", "-c", "./future; ./future")
    assert rows(box)[0]["name"] == "_PyEval_EvalFrameDefault"
    notes = box.run("hotspan", "report", "x.er").stdout
    assert notes.count("is not a release of CPython") == 1 and "CPython" in described(box)


def test_the_tiers_of_a_node_function_are_one_row_with_its_file_and_line(box):
    name = synthesize(box, "\n".join(f'samples 5 "[jit]!{frame}"' for frame in [
        "JS:~total /srv/my cart.js:12:8", "JS:^total /srv/my cart.js:12:8",
        "JS:*total file:///srv/my cart.js:12:8", "LazyCompile:* /srv/app.js:3"]))
    assert [(row["name"], row["self_samples"]) for row in box.report(name)["rows"]] == \
        [("total", 15), ("(anonymous)", 5)]
    first = box.report(name, "--view", "lines")["rows"][0]
    assert (first["file"], first["line"]) == ("/srv/my cart.js", 12)
