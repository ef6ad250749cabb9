"""Stacks are right, or marked, for every kind of frame and however a program was built."""

import itertools
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.chains import (FOREIGN, MAIN, SIGNAL_RETURN, SPIN, THREAD, assert_chains,
                            assert_scenes, assert_steps, chains)
from support.sandbox import WORKLOADS, wait_for

pytestmark = pytest.mark.perf_event

PLACEMENTS = {"pie": ["-fpie", "-pie"], "fixed": ["-fno-pie", "-no-pie"], "static": ["-static"]}
EVERYDAY = [("gcc", "-O2", "bfd", "pie"), ("gcc", "-O0", "bfd", "static")]
BUILDS = [pytest.param(*build, marks=[] if build in EVERYDAY else [pytest.mark.extended])
          for build in itertools.product(["gcc", "clang"], ["-O0", "-O2"],
                                         ["bfd", "gold", "lld", "mold"], PLACEMENTS)]


def record(box, *command, rate=1500, **options):
    """A starved collector loses whole scenes, so it then records more. Every stack is judged."""
    found = Counter()
    for _ in range(5):
        box.run("hotspan", "record", "-o", "run.er", "--force", "-F", rate, "--", *command,
                **options)
        found += chains(box, "run.er")
        if not box.report("run.er", "--view", "threads")["info"]["lost"]:
            break
    return found


@pytest.mark.parametrize("compiler, level, linker, placement", BUILDS)
def test_every_kind_of_frame_has_its_callers(box, compiler, level, linker, placement):
    program = box.compile("stacks/frames.c", level, f"-fuse-ld={linker}", *PLACEMENTS[placement],
                          compiler=compiler)
    assert_scenes(record(box, program, 0.025))


@pytest.mark.parametrize("flags", [
    ["-fno-asynchronous-unwind-tables"],
    ["-fno-asynchronous-unwind-tables", "-g0"],
    pytest.param(["-fno-asynchronous-unwind-tables", "-g0", "-O0"], marks=pytest.mark.extended),
    pytest.param(["-Wl,--no-eh-frame-hdr"], marks=pytest.mark.extended),
], ids=["debug_frame", "no_tables", "frame_pointers", "no_header"])
def test_programs_without_the_usual_tables_have_their_callers(box, flags):
    found = record(box, box.compile("stacks/frames.c", *flags), 0.025)
    # With no tables at all, the instructions do not show the size of a frame that is realigned or
    # never left, nor that a coroutine's planted return address is one.
    beyond_telling = ["with_alloca", "never_returns", "coroutine;spin"]
    assert_scenes(found, beyond_telling if "-g0" in flags else [])


@pytest.mark.parametrize("linker", [
    "bfd", *(pytest.param(name, marks=pytest.mark.extended) for name in ["gold", "lld", "mold"])])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_stack_is_right_at_every_instruction(box, compiler, linker):
    program = box.compile("stacks/brief_calls.c", f"-fuse-ld={linker}", "-Wl,-z,lazy",
                          compiler=compiler)
    steps = box.run("single_step", 10000, program).stdout
    assert_steps(steps)
    assert "truncated" not in steps


@pytest.mark.extended
def test_a_32_bit_program_has_its_callers(box):
    # The 32-bit C library starts coroutines in a way that cannot be told from a broken stack.
    assert_scenes(record(box, box.compile("stacks/frames.c", "-m32"), 0.025), ["coroutine;spin"])


@pytest.mark.parametrize("linker", [
    "bfd", *(pytest.param(name, marks=pytest.mark.extended) for name in ["gold", "lld", "mold"])])
def test_plt_stubs_and_the_lazy_resolver_have_their_callers(box, linker):
    lazy = [f"-fuse-ld={linker}", "-Wl,-z,lazy"]
    assert_chains(record(box, box.compile("stacks/stub.c", *lazy)),
                  {"strlen@plt$": f"{MAIN};scene_plt;strlen@plt"}, at_least=50)
    # With LD_BIND_NOT, every call goes the whole way through the loader.
    program = box.compile("stacks/frames.c", *lazy)
    unbound = record(box, program, 0.15, "plt", env={"LD_BIND_NOT": "1"})
    around_main = r"_dl_start\w*|__libc_start_main;_dl_\w+|__libc_start_call_main;exit;"
    assert_chains(unbound, {around_main: f"[^;]+{FOREIGN}",
                            r"scene_plt;.+;|_dl_runtime_resolve\w*":
                                f"{MAIN}(;scene_plt)?{FOREIGN}",
                            r"^\[truncated\]": None}, at_least=100, may_be_rare=[around_main])


def test_recursion_beyond_the_window_keeps_its_innermost_frames_and_is_marked(box):
    found = record(box, box.compile("stacks/frames.c"), 0.05, "recursion",
                   env={"RECURSION_DEPTH": "20000"}, rate=500)
    deep = {chain: count for chain, count in found.items() if "recurse;spin" in chain}
    assert sum(deep.values()) >= 10
    for chain in deep:
        assert re.fullmatch(rf"\[truncated\](;recurse){{100,4095}}{SPIN}", chain)


@pytest.mark.parametrize("frame, options", [
    ("untouched", []), ("large", []), ("huge", []), ("signal", []), ("large", ["--no-waits"])])
def test_stacks_beyond_the_kernels_copy_are_completed_from_the_same_moment(box, frame, options):
    program = box.compile("stacks/large_frames.c")
    box.run("hotspan", "record", "-o", "run.er", *options, "--", program, frame,
            1.8 if options else 0.6)
    found = {chain: count for chain, count in chains(box, "run.er").items() if ";leaf_" in chain}
    whole = {chain: count for chain, count in found.items() if not chain.startswith("[truncated]")}
    for chain in whole:
        assert re.fullmatch(rf"{THREAD};take_turns;from_(?P<side>\w+);through_{frame};"
                            "(.*;)?leaf_(?P=side)", chain)
    assert sum(whole.values()) > 100
    # The first few come before the need is known, and a busy machine spoils some readings. With no
    # switches recorded, it spoils every one that does not begin at once.
    assert options or sum(whole.values()) >= 0.7 * sum(found.values())


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_blocked_threads_have_their_callers_with_or_without_frame_pointers(box, level):
    program = box.compile("stacks/sleepers.c", level)
    recorder = box.start("hotspan", "record", "-o", "run.er", "--", program, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE)
    recorder.stdout.readline()

    def pauses():
        found = [chain for chain in chains(box, "run.er", "--metric", "wall", weight="self_ns")
                 if chain.endswith("pause")]
        return len(found) == 3 and "\n".join(found)

    found = wait_for(pauses, "the stacks of three waits")
    recorder.communicate()
    for expected in [f"{THREAD};under_large_frame;large_frame",
                     f"{THREAD};under_pushed_arguments;many_arguments",
                     f"({THREAD};under_variable_frame|\\[truncated\\]);variable_frame"]:
        assert re.search(f"^{expected};\\w*pause$", found, re.MULTILINE), found


@pytest.mark.extended
@pytest.mark.parametrize("linking", ["internal", "external -s"])
@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_go_has_the_callers_of_a_function_without_a_frame(module_box, box, mode, linking):
    source = module_box.write("chain.go", (WORKLOADS / "stacks" / "chain.go").read_bytes())
    module_box.run("go", "build", f"-buildmode={mode}", f"-ldflags=-linkmode={linking}", "-o",
                   "chain", source, env={"CGO_ENABLED": "1", "CC": "gcc"})
    # The runtime preempts the leaf with a signal, which under cgo returns through the C library.
    assert_chains(record(box, module_box.path / "chain", rate=999), {
        "main.leaf": "runtime.goexit[^;]*;runtime.main;main.main;main.outer;main.middle;main.leaf"
                     f"(;runtime.[^;]+|;{SIGNAL_RETURN})*"}, at_least=200)


@pytest.mark.extended
def test_gos_work_on_a_goroutines_stack_has_a_root_of_its_own(box):
    source = box.write("growth.go", (WORKLOADS / "stacks" / "growth.go").read_bytes())
    box.run("go", "build", source, env={"CGO_ENABLED": "0"})
    assert_chains(record(box, "./growth", rate=999, env={"GOGC": "off"}),
                  {"runtime.copystack": "runtime.morestack;runtime.newstack;runtime.copystack.*"},
                  at_least=50)


@pytest.mark.extended
def test_node_names_its_compiled_functions_and_their_callers(box):
    script = box.write("chain.js", (WORKLOADS / "stacks" / "chain.js").read_bytes())
    box.run("hotspan", "record", "-o", "run.er", "--", "node", "--perf-basic-prof",
            "--no-turbo-inlining", "--always-sparkplug", script)
    found = chains(box, "run.er")
    pid = box.report("run.er", "--view", "threads")["rows"][0]["pid"]
    Path(f"/tmp/perf-{pid}.map").unlink()
    assert_chains(found, {";leaf$": "_start;.*;outer;middle;leaf"}, at_least=100)
