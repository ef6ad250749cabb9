"""Recording on AArch64, as an ordinary user and as root. The experiments are read here."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from guests.guest import on
from guests.machine import Model, output_of
from support.chains import SCENES, THREAD, assert_scenes, assert_steps, chains
from support.library import timer_rows
from support.recording import info, record, rows, times_ms
from support.sandbox import SOURCE, WORKLOADS

ARM = Model("arm64")
pytestmark = [on(ARM), pytest.mark.skipif(ARM.native, reason="the other tests run on AArch64 here")]
# The emulator takes milliseconds to step past a breakpoint, so only one test has probes.
RATE = ["-F", 300, "--no-probes"]
# Who records, and with what.
RECORDERS = {"user": ([], False), "root": ([], True), "ptrace": (["--sampler=ptrace"], False)}


def packages(architecture, *names):
    return Path(output_of(SOURCE / "packaging" / "debian_root.sh", "--no-depends", "bookworm",
                          architecture, *names))


def gcc(guest, workload, *flags):
    """Debian's cross compiler cannot be installed beside gcc-multilib, so it runs unpacked."""
    root = packages("amd64", "gcc-12-aarch64-linux-gnu", "cpp-12-aarch64-linux-gnu",
                    "binutils-aarch64-linux-gnu", "libgcc-12-dev-arm64-cross")
    program = guest.path / Path(workload).stem
    subprocess.run([root / "usr/bin/aarch64-linux-gnu-gcc-12", f"--sysroot={guest.machine.sysroot}",
                    "-O2", "-g", "-pthread", WORKLOADS / workload, *flags, "-o", program],
                   check=True,
                   env={**os.environ, "LD_LIBRARY_PATH": f"{root}/usr/lib/x86_64-linux-gnu"})
    return guest.box.give(program)


def clang(guest, workload, *flags):
    return guest.compile(workload, *flags)


@pytest.fixture(scope="module")
def libraries():
    """The folder in which libhotspan.a, and the libraries that it is made of, are built."""
    build = SOURCE / "build-arm64"
    if not (build / "build.ninja").exists():
        subprocess.run([SOURCE / "packaging" / "cross_setup.sh", "arm64", build, "-Dtests=disabled",
                        "-Doptimization=1", "-Dwerror=true", "--prefix=/"], check=True)
    subprocess.run(["ninja", "-C", build, "collector/libhotspan/libhotspan.a"], check=True)
    return build / "collector"


def record_as(guest, who, *arguments, **options):
    chosen, root = RECORDERS[who]
    guest.allow_perf_event()
    result = record(guest, "--force", *chosen, *arguments, root=root, **options)
    assert info(guest)["sampler"] == ("ptrace" if chosen else "perf")
    return result


def gathered(guest, enough, *arguments, who="user", report=(), weight="self_samples", **options):
    """A busy host starves the guest of samples, so it then records more. Every stack is kept."""
    found = Counter()
    for _ in range(8):
        record_as(guest, who, *arguments, **options)
        found += chains(guest, "x.er", *report, weight=weight)
        if enough(found):
            break
    return found


def having(found, pattern):
    return Counter({chain: count for chain, count in found.items() if re.search(pattern, chain)})


PROTECTED = "-mbranch-protection=standard"
NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"


def name_of(value):
    return getattr(value, "__name__", value)


@pytest.mark.parametrize("who, compiler, flags", [
    ("user", gcc, "-O2"),
    ("root", gcc, f"{PROTECTED} -no-pie -fuse-ld=gold"),
    ("user", gcc, "-O0 -static"),
    ("user", gcc, f"-fomit-frame-pointer {NO_TABLES}"),
    ("user", gcc, f"{PROTECTED} {NO_TABLES} -g0"),
    ("root", clang, "-fomit-frame-pointer -static"),
    ("user", clang, "-O0 -mbranch-protection=pac-ret+leaf+b-key"),
    ("ptrace", clang, f"{PROTECTED} -fuse-ld=mold"),
], ids=name_of)
def test_every_kind_of_frame_has_its_callers(guest, who, compiler, flags):
    def enough(found):
        return all(having(found, scene).total() >= 15 for scene, whole in SCENES.items() if whole)

    found = gathered(guest, enough, *RATE, compiler(guest, "stacks/frames.c", *flags.split()), 0.15,
                     who=who)
    # Without tables, nothing shows that a coroutine's planted return address is one.
    assert_scenes(found, ["coroutine;spin"] if "-g0" in flags else [])


# The emulator takes interrupts only at branches, so samples never fall inside a prologue there.
@pytest.mark.parametrize("compiler, flags", [
    (gcc, f"{PROTECTED} -Wl,-z,lazy"), (gcc, f"{NO_TABLES} -g0 -Wl,-z,now"),
    (clang, f"{PROTECTED} -Wl,-z,now"), (clang, "-fomit-frame-pointer -Wl,-z,now")], ids=name_of)
def test_the_stack_is_right_at_every_instruction(guest, libraries, compiler, flags):
    parts = [path for path in libraries.rglob("lib*.a") if "hotspan" not in path.name]
    stepper = guest.compile("../tools/single_step.c", "-D_GNU_SOURCE", f"-I{SOURCE}/collector",
                            f"-I{SOURCE}/collector/shared", "-static", "-s", *parts, "-lzstd")
    program = compiler(guest, "stacks/brief_calls.c", *flags.split())
    assert_steps(guest.run(stepper, 10000, program).stdout)


@pytest.mark.parametrize("who, compiler", [("user", gcc), ("user", clang), ("root", gcc)],
                         ids=name_of)
def test_a_wait_in_a_function_without_a_frame_has_its_callers(guest, who, compiler):
    record_as(guest, who, *RATE, compiler(guest, "stacks/lock_waits.c", PROTECTED))
    waits = chains(guest, "x.er", "--metric", "wall", weight="self_ns")
    for expected in [r"takes_mutex;\w*pthread_mutex_lock;[^;]+", "calls_futex;syscall"]:
        assert sum(time for chain, time in waits.items()
                   if re.fullmatch(f"{THREAD};waiter;{expected}", chain)) > 0, waits


def test_go_has_the_callers_of_running_and_of_blocked_threads(guest):
    text = (WORKLOADS / "stacks" / "chain.go").read_text()
    source = guest.write("chain.go", text.replace("400e6", "1200e6"))
    subprocess.run(["go", "build", "-ldflags=-s", "-o", "chain", source], check=True,
                   cwd=guest.path, env={**os.environ, "GOARCH": "arm64", "CGO_ENABLED": "0"})
    expected = {
        "main.leaf$": "runtime.goexit;runtime.main;main.main;main.outer;main.middle;main.leaf",
        "runtime.futex$": r"runtime.\w+;.*;runtime.futex(sleep|wakeup);runtime.futex"}
    found = gathered(guest, lambda found: all(having(found, leaf) for leaf in expected), *RATE,
                     "./chain", report=["--metric", "wall"], weight="self_ns")
    for leaf, chain in expected.items():
        assert having(found, f"^{chain}$").total() > 0.8 * having(found, leaf).total(), found


# Under perf_event they take a reading within 50 us of the sample, which no emulator manages.
def test_python_has_its_own_frames(guest):
    root = packages("arm64", "python3.11-minimal", "libpython3.11-minimal", "libexpat1", "zlib1g")
    shutil.copy(root / "usr/bin/python3.11", guest.path)
    shutil.copytree(root / "usr/lib/python3.11/encodings", guest.path / "lib/python3.11/encodings")
    for name in ["libexpat.so.1", "libz.so.1"]:
        shutil.copy(root / "usr/lib/aarch64-linux-gnu" / name, guest.path / "lib")
    guest.write("work.py", """import time
def inner(): return sum(number * number for number in range(3000))
def outer():
    end = time.process_time() + 0.8
    while time.process_time() < end: inner()
outer()
""")
    found = gathered(guest, lambda found: having(found, "inner").total() >= 10, "./python3.11",
                     "-S", "work.py", who="ptrace",
                     env={"PYTHONHOME": guest.path, "LD_LIBRARY_PATH": guest.path / "lib"})
    inside = having(found, "inner")
    assert inside.total() >= 10, found
    assert all(re.search(r"<module>;outer;inner\b", chain) for chain in inside), inside


@pytest.mark.parametrize("who", ["user", "root"])
def test_cycles_are_sampled_with_their_callers(guest, who):
    record_as(guest, who, "-e", "cycles", *RATE, guest.compile("stacks/frames.c"), 0.5, "plain")
    cycles = chains(guest, "x.er", "--metric", "cycles", weight="self_value")
    del cycles["[unsampled]"]  # the emulated counter's interrupts come late
    assert sum(count for chain, count in cycles.items() if re.fullmatch(SCENES["middle"], chain)) \
        > 0.5 * cycles.total() > 1e6, cycles


def test_probes_put_system_calls_under_their_callers_and_harm_nothing(guest):
    calls = "(long|brief)_calls"
    found = gathered(guest, lambda found: having(found, calls), guest.compile("kernel_mix.c"),
                     "mix", 3000, report=["-f", 'stack ~ "^.kernel.$"'], weight="self_ns")
    assert having(found, calls).total() > having(found, "much_plain_work").total(), found


@pytest.mark.parametrize("function, count", [("plain", 6), ("tail_calls", 6), ("recursive", 18)])
def test_a_function_is_timed(guest, function, count):
    program = guest.compile("timed_calls.cpp", PROTECTED, "-Dnoipa=noinline")
    record_as(guest, "user", "--time", function, program, function, 6)
    assert timer_rows(guest, "x.er")[function]["count"] == count


def with_library(guest, libraries, workload):
    return guest.compile(workload, f"-I{SOURCE}/include/hotspan",
                         libraries / "libhotspan" / "libhotspan.a", "-lzstd", "-lm", "-static")


def test_the_librarys_timers_count_and_keep_time(guest, libraries):
    record_as(guest, "user", with_library(guest, libraries, "library/timer_scenarios.c"), "known")
    timers = timer_rows(guest, "x.er")
    assert (timers["outer"]["count"], timers["inner"]["count"]) == (10, 30)
    assert 0 < timers["inner"]["sum"] < timers["outer"]["sum"] < info(guest)["duration_ns"]


@pytest.mark.parametrize("paranoid", [2, 3], ids=["perf_event", "signals"])
def test_monitor_writes_a_profile(guest, libraries, paranoid):
    guest.sysctl("kernel.perf_event_paranoid", paranoid)
    program = with_library(guest, libraries, "library/monitor_scenarios.c")
    guest.shell(f"{program} whole; hotspan import -o x.er --program {program} mon.out")
    times = times_ms(guest)
    assert times["heavy"] > times["light"] > 0


def test_ptrace_asks_first_because_it_can_cut_a_call_short(guest):
    result = record(guest, "echo", "ran", status=1)
    assert result.stdout == "" and "--sampler ptrace" in result.stderr and "short" in result.stderr
    assert "takes a yes" in guest.run("hotspan", "doctor", status=None).stdout


@pytest.mark.parametrize("scene", ["signals", "job_control"])
def test_ptrace_leaves_signals_and_job_control_alone(guest, scene):
    result = record_as(guest, "ptrace", guest.compile("stacks/undisturbed.c"), scene, 0.3)
    assert result.stdout == "ready\nundisturbed\n" and info(guest)["samples"] > 0
    assert "EINTR" in result.stderr


def test_an_experiment_from_x86_64_opens_there(guest):
    record(guest.box, "--archive", "all", guest.box.compile("stacks/frames.c"), 0.1, "plain")
    first = rows(guest)[0]
    report = guest.run("hotspan", "report", "x.er", "--format", "csv").stdout.splitlines()
    assert first["name"] == "spin" and "spin" in report[1] and str(first["self_ns"]) in report[1]
