"""One function has one name, and an address has the name of no other."""

import os
import re

import pytest

from support.symbol_cases import symbol_extent
from support.symbol_oracle import code_addresses, disagreements, our_chains

extended = pytest.mark.extended
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def build(box, sources, *flags, compiler="gcc"):
    files = [box.write(name, text) for name, text in sources.items()]
    box.run(compiler, "-O2", "-shared", "-fPIC", *flags, *files, "-o", "built.so")
    return box.path / "built.so"


def functions_in(box, binary):
    chains = our_chains(box, binary, code_addresses(box, binary, 100_000))
    return {(frame.function, frame.scope.replace(f"{box.path}/", ""))
            for chain in chains for frame in chain}


def outermost_names(box, binary, addresses):
    return [chain[-1].function for chain in our_chains(box, binary, addresses)]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_cold_parts_and_specialized_copies_belong_to_their_function(box, debug):
    binary = build(box, {"a.c": """
        __attribute__((cold)) void complain(int);
        __attribute__((noinline)) static int scale(int x, int by) { return x / by + x % 7; }
        int parse(int x) {
            if (x < 0) { complain(x); complain(x + 1); return 7; }
            return scale(x, 3) + scale(x + 1, 3);
        }"""}, debug, "-fipa-cp-clone")
    assert {"parse.cold", "scale.constprop.0"} <= set(box.run("nm", binary).stdout.split())
    assert {pair for pair in functions_in(box, binary) if re.match("parse|scale", pair[0])} == {
        ("parse", ""), ("scale", "a.c")}


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_local_functions_of_one_name_stay_apart(box, debug):
    source = """__attribute__((noinline)) static int helper(int x) { return x * %d; }
                int %s(int x) { return helper(x) + 1; }"""
    binary = build(box, {"a.c": source % (3, "a"), "b.c": source % (5, "b")}, debug)
    assert {scope for name, scope in functions_in(box, binary) if name == "helper"} == {
        "a.c", "b.c"}


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=extended)])
def test_one_name_whether_inlined_or_not_and_from_any_unit(box, compiler):
    box.run("mkdir", "sub")
    box.write("shared.h", """
        namespace shop {
        template <class T> struct Cart { T total(T x) { return x * x / 3; } };
        static inline int tax(int x) { return x * 19 / 100; }
        }""")
    binary = build(box, {
        "inlines.cpp": """#include "shared.h"
            int both(int x) { return shop::Cart<int>().total(x) + shop::tax(x); }""",
        "sub/copies.cpp": """#include "../shared.h"
            auto total = &shop::Cart<int>::total; auto tax = &shop::tax;""",
    }, "-g", compiler=compiler)
    chains = our_chains(box, binary, code_addresses(box, binary, 100_000))
    for name in "shop::Cart<int>::total", "shop::tax":
        assert {len(chain) for chain in chains if chain[0].function == name} == {1, 2}
    assert {pair for pair in functions_in(box, binary) if re.search("total|tax", pair[0])} == {
        ("shop::Cart<int>::total", "(int)"), ("shop::tax", "shared.h:4")}


@pytest.mark.parametrize("debug", ["-g", "-g0", "-s"])
def test_the_public_one_of_aliases_is_shown(box, debug):
    binary = build(box, {"a.c": """
        int __internal_fetch(int x) { return x * 3; }
        int fetch(int) __attribute__((weak, alias("__internal_fetch")));
        int _fetch(int) __attribute__((alias("__internal_fetch")));"""}, debug)
    assert {name for name, _ in functions_in(box, binary) if "fetch" in name} == {"fetch"}


def test_a_symbol_ends_where_its_size_says(box):
    binary = build(box, {"a.s": """
        .text
        .type sized, @function
        sized: nop; label: nop; .size sized, 2
        nop; nop
        unsized: nop; nop
        .type last, @function
        last: nop; .size last, 1
        .section .note.GNU-stack"""}, "-nostdlib")
    start = symbol_extent(box, binary, "sized").start
    assert outermost_names(box, binary, range(start, start + 8)) == [
        "sized", "sized", "", "", "unsized", "unsized", "last", ""]


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd",
    "-fcf-protection -Wl,-z,ibtplt",
    pytest.param("-fuse-ld=gold", marks=extended),
    pytest.param("-fuse-ld=lld", marks=extended),
    pytest.param("-fuse-ld=mold", marks=extended),
])
def test_stubs_are_named_for_what_they_call(box, flags):
    binary = build(box, {"a.c": """
        void first(void), second(void), third(void);
        void *calls(void) { first(); second(); third(); return third; }"""}, *flags.split())
    code = box.run("objdump", "--disassemble=calls", binary).stdout
    stubs = [int(address, 16) for address in re.findall(r"call +(\w+)", code)]
    for offset in 0, 5:
        assert outermost_names(box, binary, [stub + offset for stub in stubs]) == [
            "first@plt", "second@plt", "third@plt"]


def test_the_c_library_goes_by_the_names_in_its_manual(box):
    exports = box.run("nm", "-D", LIBC).stdout
    names = ["malloc", "free", "read", "puts", "qsort", "pthread_mutex_lock"]
    addresses = [int(re.search(rf"(\w+) \w {name}@@", exports)[1], 16) for name in names]
    assert outermost_names(box, LIBC, addresses) == names


def assert_agreement(box, binary, addresses):
    """At least 99.9% agree, in depth and in every frame's function, file and line."""
    different = disagreements(box, binary, addresses)
    assert len(different) <= len(addresses) // 1000, different[:5]


@extended
@pytest.mark.parametrize("binary", ["/usr/bin/python3.11-dbg", LIBC])
def test_agreement_with_llvm_on_system_binaries(box, binary):
    addresses = code_addresses(box, binary, 20_000)
    assert any(len(chain) > 2 for chain in our_chains(box, binary, addresses))
    assert_agreement(box, binary, addresses)


@extended
def test_agreement_with_llvm_on_a_cxx_program(box):
    binary = box.compile("symbols/catalogue.cpp")
    assert_agreement(box, binary, code_addresses(box, binary, 20_000))


@extended
def test_agreement_with_llvm_on_the_addresses_of_a_recording(box):
    python = os.path.realpath("/usr/bin/python3.11-dbg")
    box.run("hotspan", "record", "-o", "job.er", "--no-scripts", "--", python, "-c", """if True:
        import json, re, time
        while time.process_time() < 2:
            text = json.dumps([{"key": str(i), "value": i / 7} for i in range(2000)])
            sorted(json.loads(text), key=repr), re.findall("[0-9]+", text)""")
    addresses = sorted(int(word, 16) for word in
                       box.run("sampled_addresses", "job.er", python).stdout.split())
    assert len(addresses) > 200
    # LLVM charges stubs to _init, the symbol before them, so for those objdump is the judge.
    stubs = {int(start, 16): name for start, name in re.findall(
        r"^(\w+) <(\w+@plt)>:", box.run("objdump", "-dj", ".plt", python).stdout, re.M)}
    assert [(address, ours) for address, ours, _ in disagreements(box, python, addresses)
            if ours[0].function != stubs.get(int(address, 16) & ~15)] == []


@pytest.mark.parametrize("flags, name", [([], "spin"), (["-s"], "")], ids=["whole", "stripped"])
def test_an_export_of_no_size_reaches_its_neighbour_only_if_that_is_known(box, flags, name):
    binary = build(box, {"a.s": ".text\n.globl spin\n.type spin, @function\nspin: nop; nop; ret\n"},
                   *flags)
    start = int(re.search(r"^(\w+) T spin$", box.run("nm", "-D", binary).stdout, re.M)[1], 16)
    assert outermost_names(box, binary, [start, start + 2]) == ["spin", name]


def test_symbols_that_the_demangler_cannot_read_are_named_from_their_declarations(box):
    binary = build(box, {"a.cpp": """
        namespace shop {
        int total(int) asm("_ZN4shop5totalITk?iEEiT_");
        int total(long) asm("_ZN4shop5totalITk?lEEiT_");
        int total(int x) { return x * 3; }
        int total(long x) { return x * 5; }
        }""".replace("?", "St8integral")}, "-g", compiler="g++")
    assert {pair for pair in functions_in(box, binary) if "total" in pair[0]} == {
        ("shop::total", "a.cpp:5"), ("shop::total", "a.cpp:6")}


@extended
def test_inlined_closures_stay_apart_with_line_tables_alone(box):
    binary = build(box, {"a.cpp": """
        int first(int x) { return [](int y) { return y * y / 3; }(x) + 1; }
        int second(int x) { return [](int y) { return y * y / 7; }(x) + 1; }"""},
                   "-gline-tables-only", compiler="clang++")
    assert {scope for name, scope in functions_in(box, binary) if name == "operator()"} == {
        "first", "second"}
