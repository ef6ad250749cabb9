"""Source and instructions, of a program whose every byte and line is fixed."""

import os
import re

import pytest

SOURCE = """\
long square(long x) { return x * x; }

long sum(long count)
{
\tlong total = 0;
\twhile (count--)
\t\ttotal += square(count);
\treturn total;
}
"""
ASSEMBLY = """
    .file 1 "/build/app/sum.c"
    .globl square, sum
    .type square, @function
square:
    .loc 1 1
    mov %rdi, %rax
    imul %rdi, %rax
    ret
    .size square, . - square
    .type sum, @function
sum:
    .loc 1 5
    xor %esi, %esi
1:  .loc 1 6
    dec %rdi
    js 2f
    .loc 1 7
    call square
    add %rax, %rsi
    jmp 1b
2:  .loc 1 8
    mov %rsi, %rax
    ret
    .size sum, . - sum
"""
SAMPLES = """
run 500ms ./app!sum+12
run 200ms ./app!sum+2
run 300ms ./app!sum+11;./app!square+3
"""


@pytest.fixture
def app(box):
    os.utime(box.write("sum.c", SOURCE), (0, 0))
    box.write("sum.s", ASSEMBLY)
    box.run("gcc", "-nostdlib", "-static", "-Wl,-Ttext=0x401000,-e,sum", "sum.s", "-o", "app")


def test_missing_source_names_the_path_and_pathmap_finds_it(view, app):
    screen = view(SAMPLES)
    screen.press("a")
    screen.wait("/build/app/sum.c", "P pathmap", without=["while (count--)"])
    screen.type("P/build/app .\r")
    screen.wait("while (count--)")
    screen.chosen("total += square(count);")


def test_source_and_instructions_open_at_the_hottest_line(view, app):
    screen = view(SAMPLES, arguments="test.er --pathmap /build/app=.")
    screen.press("4")
    screen.expect("source")
    screen.press(".")
    screen.chosen("while (count--)")
    screen.press("H")
    screen.chosen("total += square(count);")
    screen.press("A")
    screen.expect("asm")
    screen.press("a", "Enter")
    screen.wait("Source of square")
    screen.command("asm sum")
    screen.expect("asm")


def test_a_hot_line_leads_to_its_place_in_the_source(view, app):
    screen = view(SAMPLES, arguments="test.er --pathmap /build/app=.")
    screen.command("lines")
    screen.expect("lines_of_sum")
    screen.press("G", "Enter")
    screen.chosen("while (count--)")
    screen.press("Right")
    screen.wait("unt--)", without=["while"])


def test_source_newer_than_the_binary_is_flagged(box, view, app):
    os.utime(box.path / "sum.c", (4e9, 4e9))
    screen = view(SAMPLES, arguments="test.er --pathmap /build/app=.")
    screen.command("source sum")
    screen.wait("newer", "while (count--)")


def test_without_line_numbers_the_instructions_are_shown(box, view, app):
    box.run("strip", "--strip-debug", "app")
    screen = view(SAMPLES)
    screen.press("a")
    screen.wait("Instructions of sum", "dec", "no source lines")


def test_why_reaches_the_source_of_a_cause(view, app):
    screen = view("""
        repeat 20
            repeat 9
                begin request
                run 5ms ./app!sum+2
                end request
            done
            begin request
            run 5ms ./app!sum+2
            run 20ms ./app!sum+11;./app!square+3
            end request
        done
        """, arguments="test.er --pathmap /build/app=.")
    screen.press("9", "Enter")
    screen.wait(re.compile(r"sum +sum.c:7"), re.compile(r"square +sum.c:1"))
    screen.press("k", "Enter")
    screen.chosen("total += square(count);")


def test_inlined_frames_are_told_apart(box, view):
    box.write("inlined.c", "static inline long cube(long x) { return x * x * x; }\n"
                           "long volume(long x) { return cube(x) + 1; }\n")
    box.run("gcc", "-O2", "-g", "-shared", "-fcf-protection=none", "inlined.c", "-o", "app")
    screen = view("run 1s ./app!volume+3")
    screen.press("3", "H")
    screen.wait("▏volume", "▏·cube", "inlined in app")
    screen.press("2")
    screen.wait("cube inlined")
