"""The call chains of an experiment, and checks of them against the expected ones."""

import re
from collections import Counter

# What the C library puts beneath main, and beneath a thread's function.
IN_LIBC = r"libc\.so\.6\+0x\w+"
MAIN = rf"_start;(__libc_start\w*;|{IN_LIBC};)+main"
THREAD = rf"(\w*clone3?|thread_start|{IN_LIBC});(start_thread|{IN_LIBC})"
# How the workloads read their CPU time.
CLOCK = r"(;cpu_now.*)?"
SPIN = f"(;spin{CLOCK})?"
UNNAMED = r"(libc\.so\.6\+0x\w+|\[unknown in (libc|vdso)[^;]*)"
# What a signal handler returns to.
SIGNAL_RETURN = rf"(__restore_rt|__kernel_\w*sigreturn|{UNNAMED})"
# Without a name of our own in it: what the C library, its stubs and the loader do for a scene.
FOREIGN = r"(;(?!scene_|main\b|spin\b|handler\b)[^;]+)*"
NOT_IN_A_NAME = r"(?!(?<=\w)\w)"
# The stacks of tests/workloads/stacks/frames.c.
SCENES = {
    "middle": f"{MAIN};scene_plain;middle{SPIN}",
    "handler": f"{MAIN};scene_signal{FOREIGN};{SIGNAL_RETURN};handler{SPIN}",
    r"scene_vdso.*__(vdso|kernel)_\w+":
        f"{MAIN};scene_vdso(;cpu_now)?(;\\w*clock_gettime\\w*)+"
        f"(;__kernel_vsyscall|;{UNNAMED})*",
    "scene_plt": f"{MAIN};scene_plt{FOREIGN}",
    "with_alloca": f"{MAIN};scene_alloca;realigned;with_alloca{SPIN}",
    "bare_leaf": f"{MAIN};scene_bare_leaf;bare_leaf",
    "bare_caller": f"{MAIN};scene_bare_caller;bare_caller{SPIN}",
    "recurse;spin": f"{MAIN};scene_recursion(;recurse){{100}}{SPIN}",
    "thread_main": f"{THREAD};thread_main{SPIN}",
    "coroutine;spin": f"(__start_?context|{UNNAMED});coroutine{SPIN}",
    "never_returns": f"{MAIN};scene_noreturn;never_returns({SPIN}|{FOREIGN})",
    # Whatever else passes through the scenes' functions has lost a caller, or gained one.
    r"spin|^\[truncated\]": None,
}


def chains(box, experiment, *options, weight="self_samples", **run_options):
    """Each stack as `root;...;leaf`, without its kernel frames, and its weight."""
    found, path = Counter(), []
    for row in box.report(experiment, "--view", "tree", *options, **run_options)["rows"]:
        path[row["depth"]:] = [None if row.get("object") == "[kernel]" else row["name"]]
        if row[weight]:
            found[";".join(filter(None, path))] += row[weight]
    return found


def assert_chains(found, expected, at_least=10, may_be_rare=()):
    """`expected` maps a telltale pattern to the pattern of every whole stack that contains it;
    the first that is found in a stack, as whole names, counts. None is for stacks that should not
    be.

    Each must occur `at_least` times. No whole stack may be wrong, and at most 1% of those that
    contain a telltale (or two, if that is more) may be marked as truncated."""
    right, marked, wrong = Counter(), Counter(), Counter()
    for chain, count in found.items():
        telltale = next((key for key in expected
                         if re.search(f"{NOT_IN_A_NAME}(?:{key}){NOT_IN_A_NAME}", chain)), None)
        if telltale is None:
            continue
        if chain.startswith("[truncated]"):
            marked[chain] += count
        elif expected[telltale] and re.fullmatch(expected[telltale], chain):
            right[telltale] += count
        else:
            wrong[chain] += count
    assert not wrong, f"wrong stacks: {wrong}"
    assert marked.total() <= max(2, (right.total() + marked.total()) // 100), marked
    rare = [telltale for telltale, whole in expected.items()
            if whole and right[telltale] < at_least and telltale not in may_be_rare]
    assert not rare, f"too few stacks with {rare} among {found}"


def assert_scenes(found, excused=()):
    """The excused scenes may be marked as truncated, but must not be wrong."""
    judged = {chain: count for chain, count in found.items()
              if not (chain.startswith("[truncated]") and any(key in chain for key in excused))}
    assert_chains(judged, SCENES, may_be_rare=excused)


def assert_steps(output):
    """In what tests/tools/single_step printed, no stack is wrong and 99% are whole."""
    right, steps = map(int, re.search(r"(\d+) of (\d+) right", output).groups())
    assert "wrong" not in output and right >= 0.99 * steps > 100, output
