"""The views `source` and `asm`, on experiments whose samples are at known instructions."""

import os
import re

import pytest

from support.symbol_cases import line_of, symbol_extent
from support.synthetic import synthesize

HOT_LINE = line_of("chain.h", "the hot line")


def instructions(box, program, function):
    """By objdump: the text at each address."""
    listing = box.run("objdump", "--no-show-raw-insn", f"--disassemble={function}", program).stdout
    return {int(address, 16): text
            for address, text in re.findall(r"^ +(\w+):\t(.*)", listing, re.M)}


def address_of(box, program, function, pattern):
    return next(address for address, text in instructions(box, program, function).items()
                if re.search(pattern, text))


def call_in(box, program, function, callee):
    """As a caller is recorded: at the last byte of its call."""
    return f"{program}!{address_of(box, program, function, f'call.*<{callee}>') + 4:#x}"


@pytest.fixture
def program(box):
    """In test.er, 60 samples in mix, 30 in inner's own loop and 10 in strtoul's stub."""
    program = box.compile("symbols/chain.c", "-fno-ipa-cp")
    callers = f"{call_in(box, program, 'main', 'outer')};{call_in(box, program, 'outer', 'inner')}"
    stub = int(re.search(r"(\w+) <strtoul@plt>:", box.run("objdump", "-d", program).stdout)[1], 16)
    synthesize(box, f"""
        samples 60 {callers};{program}!{address_of(box, program, 'inner', 'imul'):#x}
        samples 30 {callers};{program}!{address_of(box, program, 'inner', 'test'):#x}
        samples 10 {call_in(box, program, 'main', 'strtoul@plt')};{program}!{stub:#x}
        label early 0 20ms""")
    return program


def view(box, name, function, *options):
    return box.report("test.er", "--view", name, "--function", function, *options)


def text_of(box, name, function, *options, status=0):
    result = box.run("hotspan", "report", "test.er", "--view", name, "--function", function,
                     *options, status=status)
    return " ".join((result.stdout + result.stderr).split())


def test_source_is_the_whole_function_with_the_time_of_each_line(box, program):
    rows = view(box, "source", "inner")["rows"]
    assert [(row["text"].strip()[:22], row["self_samples"], row["inlined_samples"],
             row["total_samples"], row["callee"]) for row in rows] == [
        ("__attribute__((noinlin", 0, 0, 0, None),
        ("{", 0, 0, 0, None),
        ("unsigned long value = ", 0, 0, 0, None),
        ("while (rounds--)", 30, 0, 30, None),
        ("value = mix(value, ste", 0, 60, 60, "mix"),
        ("return value;", 0, 0, 0, None),
        ("}", 0, 0, 0, None),
    ]
    assert rows[4]["line"] == line_of("chain.c", "calls mix")


def test_source_shows_inlined_code_both_from_outside_and_as_a_function(box, program):
    for rows in view(box, "source", "inner")["inlined"], view(box, "source", "mix")["rows"]:
        assert [(row["file"], row["line"], row["self_samples"])
                for row in rows if "the hot line" in row["text"]] == [
            (str(box.path / "chain.h"), HOT_LINE, 60)]


def test_a_calling_line_has_its_callees_time_and_names_the_heaviest(box, program):
    assert [(row["line"], row["self_samples"], row["total_samples"], row["callee"])
            for row in view(box, "source", "main")["rows"] if row["total_samples"]] == [
        (line_of("chain.c", "return outer"), 0, 100, "outer")]


def test_recursion_counts_once_on_a_line(box, program):
    call = call_in(box, program, "outer", "inner")
    synthesize(box, f"samples 7 {call};{call};{call};leaf")
    assert sum(row["total_samples"] for row in view(box, "source", "outer")["rows"]) == 7


@pytest.mark.parametrize("name", ["source", "asm"])
def test_the_filter_applies(box, program, name):
    rows = view(box, name, "mix", "--include", "early")["rows"]
    assert sum(row["self_samples"] for row in rows) == 20


def test_missing_source_names_the_paths_tried_and_pathmap_finds_it(box, program):
    box.run("mkdir", "moved")
    box.run("mv", "chain.h", "moved")
    told = text_of(box, "source", "mix", "--pathmap", f"{box.path}=wrong")
    assert "tried wrong/chain.h (No such file" in told and f"{box.path}/chain.h (No such" in told
    assert f"pathmap {box.path} FOLDER" in told
    assert [(row["line"], row["text"], row["self_samples"])
            for row in view(box, "source", "mix")["rows"]] == [(HOT_LINE, "", 60)]
    assert "the hot line" in text_of(box, "source", "mix", "--pathmap", f"{box.path}/=moved")


@pytest.mark.parametrize("name", ["source", "asm"])
def test_source_newer_than_the_binary_is_flagged(box, program, name):
    assert "newer" not in text_of(box, name, "mix")
    os.utime(box.path / "chain.h", (program.stat().st_mtime + 5,) * 2)
    assert "chain.h is newer than the binary" in text_of(box, name, "mix")


@pytest.mark.parametrize("replace, told", [
    (os.mkfifo, "Not a regular file"),
    (lambda path: path.symlink_to("/dev/zero"), "Not a regular file"),
    (lambda path: (path.touch(), os.truncate(path, 1 << 30)), "File too large"),
    (lambda path: path.write_text("one line"), f"has no line {HOT_LINE}"),
], ids=["fifo", "device", "huge", "short"])
def test_what_is_no_source_file_is_not_read(box, program, replace, told):
    (box.path / "chain.h").unlink()
    replace(box.path / "chain.h")
    assert told in text_of(box, "source", "mix")


def test_source_text_cannot_drive_the_terminal(box, program):
    box.write("chain.h", b"\x1b[2J\xff\r\n" * 10)
    for name in "source", "asm":
        assert r"\x1b[2J\xff" in text_of(box, name, "mix")
    assert view(box, "source", "mix")["rows"][0]["text"].startswith("\x1b[2J")


def test_without_lines_source_says_why_and_asm_still_works(box, program):
    box.run("objcopy", "--strip-debug", program)
    assert "build it with -g" in text_of(box, "source", "inner", status=1)
    assert sum(row["self_samples"] for row in view(box, "asm", "inner")["rows"]) == 90


def test_asm_lists_objdump_s_instructions_with_their_samples_and_lines(box, program):
    rows = view(box, "asm", "inner")["rows"]
    expected = instructions(box, program, "inner")
    assert [row["address"] for row in rows] == list(expected)
    assert [(row["text"].split()[0], row["self_samples"], row["function"], row["line"])
            for row in rows if row["self_samples"]] == [
        ("testq", 30, "inner", line_of("chain.c", "while")), ("imulq", 60, "mix", HOT_LINE)]
    assert f"chain.h:{HOT_LINE} return (value ^" in text_of(box, "asm", "inner")


def test_asm_of_an_inlined_function_is_its_instructions_alone(box, program):
    assert {row["function"] for row in view(box, "asm", "mix")["rows"]} == {"mix"}


def test_asm_names_call_targets_and_gives_calls_their_time(box, program):
    assert [(row["text"].split()[-1], row["total_samples"])
            for row in view(box, "asm", "main")["rows"] if "call" in row["text"]] == [
        ("<strtoul@plt>", 10), ("<outer>", 90)]
    assert view(box, "asm", "strtoul@plt")["rows"][0]["text"].endswith("<strtoul@got>")


def test_asm_of_code_with_no_bounds_begins_at_the_samples(box, program):
    sampled = address_of(box, program, "inner", "test"), address_of(box, program, "inner", "imul")
    box.run("strip", "-R", ".eh_frame", "-R", ".eh_frame_hdr", program)
    rows = view(box, "asm", "[unknown in chain]")["rows"]
    assert {row["address"]: row["self_samples"] for row in rows if row["self_samples"]} == dict(
        zip(sampled, (30, 60)))


def test_asm_knows_avx512_and_prefixes(box):
    source = box.write("wide.s", """
        .globl wide; .type wide, @function
        wide: 0:
        vpcmpneqb 0x40(%rdi,%rax), %ymm16, %k1{%k2}; kmovd %k1, %eax; kunpckdq %k0, %k1, %k2
        vptestnmb %ymm17, %ymm17, %k0; vpternlogd $0xfe, 0x1234(%rip), %ymm1, %ymm2
        vpdpbusd %zmm1, %zmm2, %zmm3; lock incl (%rax); rep stosb; vzeroupper; jne 0b; ret
        .size wide, . - wide
        .section .note.GNU-stack""")
    box.run("gcc", "-shared", source, "-o", "wide.so")
    synthesize(box, f"samples 5 ./wide.so!{symbol_extent(box, 'wide.so', 'wide').start:#x}")
    rows = view(box, "asm", "wide")["rows"]
    assert [row["address"] for row in rows] == list(instructions(box, "wide.so", "wide"))
    assert [" ".join(row["text"].split()) for row in rows] == [
        "vpcmpneqb 0x40(%rdi,%rax), %ymm16, %k1 {%k2}", "kmovd %k1, %eax",
        "kunpckdq %k0, %k1, %k2", "vptestnmb %ymm17, %ymm17, %k0",
        "vpternlogd $0xfe, 0x1234(%rip), %ymm1, %ymm2", "vpdpbusd %zmm1, %zmm2, %zmm3",
        "lock incl (%rax)", "rep stosb %al, %es:(%rdi)", "vzeroupper",
        f"jne {rows[0]['address']:#x} <wide>", "retq"]


def test_code_that_is_in_no_binary_is_refused_with_the_reason(box, program):
    program.unlink()
    assert f"{program} cannot be read" in text_of(box, "asm", "[unknown in chain]", status=1)
    synthesize(box, "samples 5 [jit]!compiled")
    assert "compiled is not in a binary" in text_of(box, "asm", "compiled", status=1)


@pytest.mark.parametrize("columns, has_bar", [("80", False), ("130", True)])
def test_the_bar_gives_way_to_the_source(box, columns, has_bar):
    box.write("wide.c", f"int main(void) {{ return 0; }} /* {'wide ' * 3}end */\n")
    box.run("gcc", "-g", "wide.c", "-o", "wide")
    synthesize(box, "samples 5 ./wide!main")
    text = box.run("hotspan", "report", "--view", "source", "--function", "main",
                   env={"COLUMNS": columns}).stdout
    assert "end */" in text and ("\u2588" in text) == has_bar


AARCH64_SOURCE = """
long other(long), another(long), counter;
long caller(long turns) {
    while (turns--)
        __atomic_fetch_add(&counter, other(turns) + another(turns), __ATOMIC_RELAXED);
    __asm__(".inst 0xffffffff");
    return 0;
}
"""


@pytest.mark.parametrize("flags", [["-fuse-ld=lld"], ["-fuse-ld=mold"], [
    "-fuse-ld=lld", "-mbranch-protection=standard", "-Wl,-z,pac-plt,-z,force-bti"]], ids=" ".join)
def test_a_binary_for_aarch64_has_its_stubs_named_and_its_instructions(box, flags):
    library = box.path / "arm.so"
    box.run("clang", "--target=aarch64-linux-gnu", "-march=armv8.2-a", "-O2", "-g", "-fPIC",
            "-shared", "-nostdlib", *flags, box.write("arm.c", AARCH64_SOURCE), "-o", library)
    listing = box.run("llvm-objdump", "--no-show-raw-insn", "--disassemble-symbols=caller", library)
    peer = {int(address, 16): text.split()
            for address, text in re.findall(r"^ +(\w+): +\t(.*)", listing.stdout, re.M)}
    calls = [(address, int(words[1], 16)) for address, words in peer.items() if words[0] == "bl"]
    synthesize(box, "\n".join(f"samples 5 {library}!{call + 3:#x};{library}!{stub + offset:#x}"
                              for call, stub in calls for offset in (0, 4, 8, 12)))
    assert {row["name"]: row["self_samples"] for row in box.report("test.er")["rows"]} == {
        "other@plt": 20, "another@plt": 20, "caller": 0}
    shown = text_of(box, "asm", "caller", "--limit", 0)
    for (_, stub), name in zip(calls, ["other", "another"]):
        assert f"bl {stub:#x} <{name}@plt>" in shown
    for words in peer.values():
        if words[0] in ("adrp", "cbz", "cbnz", "b.ne"):
            assert " ".join(word for word in words if word[0] != "<") in shown
    assert "ldadd " in shown and ".byte 0xff,0xff,0xff,0xff" in shown
