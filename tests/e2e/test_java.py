"""Java's own methods and lines, read from a JVM that was given no flag."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.chains import THREAD, chains
from support.recording import (await_flush, both_samplers, finish, record, rows, start_recording,
                               times_ms)
from support.sandbox import WORKLOADS

SCENES = (WORKLOADS / "scripts" / "Scenes.java").read_text()
SOURCE_PATH = "shop/src/main/java/com/shop/Scenes.java"
# `./dev test-javas` names other JDKs.
JAVAS = os.environ.get("HOTSPAN_JAVAS", "/usr/bin/java").split()
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
# Every stack that `mixed` can have, from there on. Only the JDK's methods may follow.
MIXED = (r"mixed(;goesOn|;Cart\.of(;Cart\.total)?|;lambda\$mixed\$\d(;descend){0,13}|;index)?"
         r"(;(?!Cart|descend|index|mixed)[^;]+)*")


@pytest.fixture(scope="module")
def classes():
    return {}


@pytest.fixture(params=JAVAS)
def java(request, box, classes):
    """Makes the command line, given options for the JVM."""
    box.run("mkdir", "-p", Path(SOURCE_PATH).parent, "com/shop")
    box.write(SOURCE_PATH, SCENES)
    if not classes:
        box.run("javac", "-J-XX:TieredStopAtLevel=1", "-J-XX:-UsePerfData", "-d", ".", SOURCE_PATH)
        classes.update({path.name: path.read_bytes() for path in box.path.glob("com/shop/*")})
    for name, content in classes.items():
        box.write(f"com/shop/{name}", content)
    return lambda *options: [request.param, "-XX:-UsePerfData", *options, "com.shop.Scenes"]


def play(process, scene, seconds):
    process.stdin.write(f"{scene} {seconds}\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


def launch(box, command, *scenes, options=()):
    collector = start_recording(box, *options, "--", *command, **PIPES)
    assert collector.stdout.readline() == "ready\n"
    for scene, seconds in scenes:
        play(collector, scene, seconds)
    await_flush(box)  # methods are read from the living process
    finish(collector)


def java_chains(box, *options, **weight):
    found = Counter()
    for chain, count in chains(box, "x.er", *options, "--min-percent", 0, **weight).items():
        found[re.sub(r"com\.shop\.Scenes[.$]", "", chain)] += count
    return found


def line_of(text):
    return next(number for number, line in enumerate(SCENES.splitlines(), 1) if text in line)


@pytest.mark.extended
@both_samplers
@pytest.mark.parametrize("options", [
    [], ["-Xint"],
    ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*::mixed",
     "-XX:CompileCommand=exclude,*::descend", "-XX:CompileCommand=exclude,*::index"],
], ids=["compiled", "interpreted", "in turns"])
def test_a_running_jvm_has_its_methods_down_to_the_root(box, java, sampler, options):
    jvm = box.start(*java(*options), text=True, **PIPES)
    assert jvm.stdout.readline() == "ready\n"
    play(jvm, "mixed", 0.5)
    collector = start_recording(box, "--sampler", sampler, "-F", 999, "-p", jvm.pid)
    await_flush(box)
    play(jvm, "mixed", 0.6)
    await_flush(box)
    jvm.communicate()
    finish(collector)
    found = java_chains(box, "-f", 'thread ~ "^java$"')
    inside = {chain: count for chain, count in found.items() if ";mixed" in chain}
    right = sum(count for chain, count in inside.items()
                if re.fullmatch(rf"{THREAD};([^;]+;)+main;{MIXED}", chain))
    marked = sum(count for chain, count in inside.items() if chain.startswith("[truncated]"))
    assert right + marked == sum(inside.values()), inside
    assert right >= 0.95 * found.total() > 30
    names = Counter(row["name"] for row in rows(box) if row["object"] == "[java]")
    assert names["com.shop.Scenes$Cart.total"] == names["com.shop.Scenes.descend"] == 1


@pytest.mark.extended
@pytest.mark.parametrize("options", [[], ["-Xint"]], ids=["compiled", "interpreted"])
def test_the_hot_line_is_shown_in_its_source(box, java, options):
    launch(box, java(*options), ("mixed", 0.7))
    hottest = max(rows(box, "--view", "source", "--function", "total"),
                  key=lambda row: row["self_ns"] or 0)
    assert (hottest["file"], hottest["line"]) == ("com/shop/Scenes.java", line_of("// hot line"))
    assert "// hot line" in hottest["text"]
    assert "perf-PID.map" not in box.run("hotspan", "report", "x.er").stdout


@pytest.mark.extended
@both_samplers
@pytest.mark.parametrize("options", [
    ["-Xint"],
    ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,com.shop.*::*"],
], ids=["interpreted", "compiled"])
def test_a_contended_monitor_names_its_method(box, java, sampler, options):
    launch(box, java(*options), ("contended", 0.6), options=["--sampler", sampler])
    waits = java_chains(box, "--metric", "wall", weight="self_ns")
    entering = Counter()
    for chain, time_ns in waits.items():
        if chain.endswith("[monitor enter]") and ";contend;" in chain:
            entering[chain.partition(";contend;")[2]] += time_ns
    assert set(entering) == {"lockedMethod;[monitor enter]", "lockedBlock;[monitor enter]"}
    # Three of the four threads wait while one sleeps.
    assert entering.total() > sum(ns for chain, ns in waits.items() if "Thread.sleep" in chain)
    lines = rows(box, "--view", "source", "--function", "lockedBlock", "--metric", "wall")
    assert [row["line"] for row in lines if row["callee"] == "[monitor enter]"] == \
        [line_of("// contended line")]


@pytest.mark.extended
def test_the_jvms_own_work_and_native_code_are_told_from_the_application(box, java):
    launch(box, java("-XX:+UseG1GC"), ("garbage", 0.4), ("compress", 0.3), ("mixed", 0.3))
    for work, threads in [("[garbage collection]", "GC Thread|G1 "),
                          ("[JIT compilation]", "Compiler|Sweeper")]:
        assert times_ms(box, "-f", f'thread ~ "{threads}"')[work] == times_ms(box)[work] > 0
    assert any(re.search(r";main;compress;java\.util\.zip\.Deflater\.deflate;.*;deflate\b", chain)
               for chain in java_chains(box))
    assert not any("JavaCalls::call" in chain and ";main;" in chain for chain in java_chains(box))
    assert any(row["object"] == "libjvm.so" for row in rows(box, "--native", "-f", "stack ~ mixed"))


def test_an_unknown_jvm_keeps_its_native_frames_with_one_note(box):
    library = box.write("jvm.c", """
        #include <string.h>
        #include <sys/mman.h>
        void *gHotSpotVMStructs = &gHotSpotVMStructs;
        static void spin(void) { for (volatile long i = 0; i < 1000000000; i++); }
        void run(void) {
            void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, spin, 128);
            __builtin___clear_cache(code, (char *)code + 128);
            ((void (*)(void))code)();
        }""")
    box.run("gcc", "-shared", "-fPIC", library, "-o", "libjvm.so")
    box.run("gcc", box.write("java.c", "void run(void); int main(void) { run(); }"), "./libjvm.so",
            "-o", "java")
    record(box, "--", "sh", "-c", "./java; ./java")
    assert rows(box)[0]["name"] == "[unknown in anon]"
    notes = box.run("hotspan", "report", "x.er").stdout
    assert notes.count("have no names") + notes.count("has no names") == 1
    assert "not a HotSpot of JDK 17" in notes
