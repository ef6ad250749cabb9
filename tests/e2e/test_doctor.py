"""hotspan doctor tells what is allowed, and what to do about the rest."""

import os
import re
import subprocess

import pytest


def findings(output):
    """Each topic's verdicts and texts, with the wrapped lines joined."""
    found = {}
    for line in re.sub(r"\n {25}", " ", output).split("\n\n")[0].splitlines():
        topic = line[:16].strip()
        found[topic] = found.get(topic, "") + " ".join(line[16:].split()) + "\n"
    return found


def start_host(box, *flags):
    program = box.compile("stacks/plugin_host.c", *flags)
    host = box.start(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    host.stdin.write(b"open nothing\n")
    host.stdout.readline()
    return program, host


@pytest.mark.perf_event
def test_a_machine_that_allows_perf_event_is_ready(box):
    output = box.run("hotspan", "doctor").stdout
    assert findings(output)["perf_event"].startswith("ok")
    assert output.endswith("Ready, with perf_event: hotspan record -- COMMAND\n")


def test_denied_perf_event_comes_with_its_cost_and_its_remedy(box):
    output = box.run(box.compile("deny_perf.c"), "hotspan", "doctor").stdout
    assert re.match(r"denied .*seccomp.*ptrace stands in.* \$ docker run --cap-add PERFMON",
                    findings(output)["perf_event"])
    assert output.endswith("Ready, with ptrace: hotspan record -- COMMAND\n")


def test_the_collector_alone_gives_the_same_diagnosis(box):
    outputs = [box.run("hotspan-collect", "--doctor").stdout, box.run("hotspan", "doctor").stdout]
    # The user's other recordings take from the same locked memory, so that finding may change.
    alone, together = (re.sub(r"(?m)^(locked memory).*(\n .*)*", r"\1", text) for text in outputs)
    assert alone == together and "Ready" in alone


@pytest.mark.parametrize("denied, verdict", [
    ("process_vm_readv", "ok allowed, so recording works"),
    # LeakSanitizer itself needs ptrace.
    pytest.param("ptrace", "denied ", marks=pytest.mark.unsanitized)])
def test_ptrace_is_judged_by_a_trial(box, denied, verdict):
    sandbox = box.compile("deny_perf.c", f"-DALSO_DENIED=SYS_{denied}")
    assert findings(box.run(sandbox, "hotspan", "doctor").stdout)["ptrace"].startswith(verdict)


@pytest.mark.parametrize("lacking, text", [
    ("READS", "all stacks have one frame"), ("WRITES", "recording takes a yes")])
def test_what_the_trial_finds_lacking_is_told(box, lacking, text):
    sandbox = box.compile("deny_perf.c")
    box.preload(box.compile("limited_ptrace.c", "-shared", "-fPIC", f"-DDENY_{lacking}"))
    found = findings(box.run(sandbox, "hotspan", "doctor").stdout)["ptrace"]
    assert found.startswith("limited") and text in found


def test_the_trial_cuts_a_write_however_much_a_pipe_holds(box):
    sandbox = box.compile("deny_perf.c")
    libraries = [box.compile("large_pipes.c", "-shared", "-fPIC"),
                 box.compile("limited_ptrace.c", "-shared", "-fPIC", "-DDENY_WRITES")]
    box.preload(":".join(map(str, libraries)))
    found = findings(box.run(sandbox, "hotspan", "doctor").stdout)["ptrace"]
    assert found.startswith("limited") and "recording takes a yes" in found


@pytest.mark.perf_event
def test_low_limits_are_named_with_the_commands_that_lift_them(box):
    found = findings(box.run("prlimit", "--memlock=0", "--nofile=64", "hotspan", "doctor").stdout)
    assert re.match(r"limited .* \$ sudo prlimit --memlock=", found["locked memory"])
    assert re.match(r"limited .* \$ sudo prlimit --nofile=", found["descriptors"])


def test_a_stripped_binary_is_named(box):
    program, host = start_host(box, "-s")
    found = findings(box.run("hotspan", "doctor", "-p", host.pid).stdout)
    assert f"limited {program} is stripped" in found["symbols"]
    assert host.poll() is None


@pytest.mark.privileged
def test_another_users_process_needs_sudo(box):
    output = box.run("hotspan", "doctor", "-p", os.getpid()).stdout
    assert findings(output)["attaching"] == (
        f"denied cannot attach to {os.getpid()}: it belongs to user root; run as that user, or "
        f"with sudo $ sudo hotspan record -p {os.getpid()}\n")
    assert output.endswith("this process cannot be recorded.\n")


@pytest.mark.parametrize("words, status, message", [
    (["-p", "2147483647"], 1, "there is no such process"),
    (["-p", "soon"], 2, "soon"),
    (["4312"], 2, "name a process with -p"),
])
def test_bad_input_is_refused(box, words, status, message):
    result = box.run("hotspan", "doctor", *words, status=status)
    assert message in result.stderr and not result.stdout
