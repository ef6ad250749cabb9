"""Time goes to the function that ran, also where it has no symbol or shares its code."""

import re
import shutil

import pytest

from support.symbol_cases import ROUNDS, line_of, record, symbol_extent
from support.symbol_oracle import our_chains

extended = pytest.mark.extended
LINKED = ["-DLINKAGE=__attribute__((noinline))", "-ffunction-sections", "-Wl,--icf=all"]
COPIED = ["-DLINKAGE=", "-DSMALL", "-fno-early-inlining"]


def own_rows(box, experiment, program, *options):
    """The functions of the program that took a tenth of its time or more, by name."""
    rows = [row for row in box.report(experiment, *options)["rows"] if row["object"] == program]
    samples = sum(row["self_samples"] for row in rows)
    return {row["name"]: row for row in rows if row["self_samples"] > samples / 10}


@pytest.mark.parametrize("flags", [[], ["-flto"], pytest.param(["-gdwarf-4"], marks=extended)])
def test_a_static_function_that_gcc_folded_is_named_by_its_call(box, flags):
    program = box.compile("symbols/identical.c", *flags)
    assert symbol_extent(box, program, "hot") == symbol_extent(box, program, "idle")
    experiment = record(box, program)
    assert list(own_rows(box, experiment, "identical")) == ["hot"]
    source = box.report(experiment, "--view", "source", "--function", "hot")["rows"]
    assert [row["line"] for row in source if row["self_samples"]] == [
        line_of("identical.c", "long hot(")]
    code = box.report(experiment, "--view", "asm", "--function", "hot")["rows"]
    assert code[0]["address"] == symbol_extent(box, program, "hot").start


@pytest.mark.parametrize("flags", [["-g0"], ["-DLINKAGE="], COPIED],
                         ids=["no_call_sites", "thunk", "copy"])
def test_folded_code_whose_call_does_not_tell_has_both_names(box, flags):
    experiment = record(box, box.compile("symbols/identical.c", *flags))
    rows = own_rows(box, experiment, "identical")
    assert {name: row["aliases"] for name, row in rows.items()} == {"hot or idle": ["hot", "idle"]}
    for name in "hot", "idle":
        assert own_rows(box, experiment, "identical", "-f", f'stack ~ "^{name}$"') == rows
        assert box.report(experiment, "--view", "asm", "--function", name)["rows"]


@pytest.mark.parametrize("compiler, linker", [
    ("gcc", "gold"), pytest.param("gcc", "mold", marks=extended),
    pytest.param("clang", "lld", marks=extended), pytest.param("g++", "lld", marks=extended)])
def test_code_that_a_linker_folded_is_named_call_by_call(box, compiler, linker):
    alias = ["-Dalias(name)=unused"] if compiler == "g++" else []
    program = box.compile("symbols/identical.c", *LINKED, f"-fuse-ld={linker}", "-DBY_POINTER",
                          *alias, compiler=compiler)
    assert set(own_rows(box, record(box, program), "identical")) == {"hot", "hot or idle"}


def test_a_folded_export_is_named_by_the_dynamic_linker(box):
    box.compile("symbols/identical.c", *LINKED, "-fuse-ld=gold", "-shared", "-fPIC", "-g0",
                output="folded.so")
    box.write("a.c", f"long hot(long); int main(void) {{ return hot({ROUNDS // 4}) != 0; }}")
    box.run("gcc", "-O2", "a.c", box.path / "folded.so")
    assert list(own_rows(box, record(box, "./a.out"), "folded.so")) == ["hot"]


def test_a_stripped_function_has_a_row_callers_and_instructions(box):
    program = box.compile("symbols/chain.c")
    inner, outer = (symbol_extent(box, program, name) for name in ("inner", "outer"))
    box.run("strip", program)
    experiment = record(box, program)
    name = f"chain+{inner.start:#x}"
    assert list(own_rows(box, experiment, "chain")) == [name]
    callers = box.run("hotspan", "report", experiment, "--view", "callers", "--function", name)
    assert f"chain+{outer.start:#x}" in callers.stdout
    listing = box.run("objdump", "-d", "--no-show-raw-insn", f"--start-address={inner.start}",
                      f"--stop-address={inner.stop}", program).stdout
    code = box.report(experiment, "--view", "asm", "--function", name)["rows"]
    assert [row["address"] for row in code] == [
        int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.M)]


def test_a_function_is_found_by_the_name_that_is_shown(box):
    program = box.compile("symbols/chain.c", "-no-pie")
    inner = symbol_extent(box, program, "inner")
    found = [box.run("hotspan", "locate", name, program, "").stdout for name in ("inner", "inner0")]
    assert found == [f"1 {inner.start:x} {inner.stop - inner.start:x}\n", ""]


def test_a_symbol_of_no_size_does_not_claim_the_stripped_function_after_it(box):
    program = box.compile("symbols/chain.c", "-g0")
    start = symbol_extent(box, program, "inner").start
    box.run("strip", "--wildcard", "--strip-symbol=inner*", program)
    assert our_chains(box, program, [start + 1])[0][-1].function == f"chain+{start:#x}"


def test_diff_pairs_stripped_functions_that_a_rebuild_moved(box):
    box.write("padding.c", "int padding(int x) { return x * x / 7; }")
    starts = []
    for name, flags in ("old.er", []), ("new.er", ["padding.c", "-falign-functions=512"]):
        program = box.compile("symbols/chain.c", *flags)
        starts.append(symbol_extent(box, program, "inner").start)
        box.run("strip", program)
        record(box, program, name, archive="auto")
    assert starts[0] != starts[1]
    rows = box.report("new.er", "--view", "diff", "--base-experiment", "old.er")["rows"]
    names = {row["name"] for row in rows}
    assert f"chain+{starts[1]:#x}" in names and f"chain+{starts[0]:#x}" not in names


@pytest.mark.skipif(not shutil.which("dpkg"), reason="the package is found through dpkg")
def test_the_report_says_once_where_the_names_of_a_packaged_program_are(box):
    box.run("hotspan", "record", "-o", "run.er", "--", "gzip", "-9",
            input="".join(f"{i * i}\n" for i in range(300_000)).encode(), binary=True)
    result = box.run("hotspan", "report", "run.er",
                     env={"HOTSPAN_SYMBOL_SERVER": "http://127.0.0.1:9"})
    text = " ".join((result.stdout + result.stderr).split())
    assert text.count("gzip-dbgsym") == text.count("http://127.0.0.1:9 with --fetch-symbols") == 1
    assert "gzip+0x" in text


def test_a_label_in_assembly_is_a_function_only_if_something_says_so(box):
    box.write("a.s", """
        .text
        .globl kernel
        kernel: call helper
        again: dec %edi; jnz again; ret
        helper: nop
        within: ret
        described: .cfi_startproc; ret; .cfi_endproc
        .section .note.GNU-stack""")
    box.run("gcc", "-shared", "-nostdlib", "a.s", "-o", "a.so")
    starts = {name: int(start, 16)
              for start, name in re.findall(r"(\w+) [tT] (\w+)", box.run("nm", "a.so").stdout)}
    labels = ["kernel", "again", "helper", "within", "described"]
    chains = our_chains(box, box.path / "a.so", [starts[label] for label in labels])
    assert [chain[-1].function for chain in chains] == [
        "kernel", "kernel", "helper", "helper", "described"]


@extended
@pytest.mark.parametrize("debug", [["-g"], []])
@pytest.mark.parametrize("file, text, command, names", [
    ("shop.d", """module shop;
        struct Cart { long total(long n) { return n * 7; } }
        struct Bill { long total(long n) { return n * 5; } }
        void main() {}""", ["gdc", "-o", "shop"], {"shop.Cart.total", "shop.Bill.total"}),
    ("shop.pas", """program shop; {$mode objfpc}
        type Cart = object function total: int64; end; Bill = object function total: int64; end;
        function Cart.total: int64; begin result := 7 end;
        function Bill.total: int64; begin result := 5 end;
        var c: Cart; b: Bill; begin halt(c.total + b.total) end.""",
     ["fpc", "-Xs-"], {"SHOP.CART.TOTAL", "SHOP.BILL.TOTAL"}),
], ids=["d", "pascal"])
def test_methods_of_one_name_stay_apart(box, file, text, command, names, debug):
    box.write(file, text)
    box.run(*command, *debug, file)
    starts = re.findall(r"^(\w+) [TW] \S*shop\S*total", box.run("nm", "shop").stdout, re.M | re.I)
    chains = our_chains(box, box.path / "shop", [int(start, 16) for start in starts])
    assert {chain[-1].function for chain in chains} == names
