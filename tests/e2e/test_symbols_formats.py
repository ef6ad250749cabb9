"""Each form of debug information, and each language, gives the chain of callers in the source."""

import shutil

import pytest

from support.sandbox import WORKLOADS
from support.symbol_cases import (C_CHAIN, C_CHAIN_WITHOUT_INLINES, assert_chain, line_of, record,
                                  symbol_extent)

extended = pytest.mark.extended
CXX_CHAIN = ["main", "shop::outer", "shop::outer", "shop::(anonymous namespace)::middle",
             "shop::Mixer<unsigned long>::inner", "shop::Mixer<unsigned long>::mix"]


def assert_c_chain_and_hot_line(box, experiment):
    assert_chain(box, experiment, C_CHAIN)
    lines = box.report(experiment, "--view", "lines")["rows"]
    assert [(row["file"], row["line"]) for row in lines if row["function"] == "mix"] == [
        (str(box.path / "chain.h"), line_of("chain.h", "the hot line"))]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-5"),
    ("gcc", "-gdwarf-4"),
    ("gcc", "-gdwarf-5 -gsplit-dwarf"),
    ("gcc", "-gdwarf-4 -gsplit-dwarf"),
    ("gcc", "-flto"),
    pytest.param("gcc", "-O0", marks=extended),
    pytest.param("gcc", "-gdwarf-2", marks=extended),
    pytest.param("gcc", "-gdwarf64", marks=extended),
    pytest.param("gcc", "-static", marks=extended),
    pytest.param("gcc", "-no-pie -fuse-ld=gold", marks=extended),
    pytest.param("gcc", "-ffunction-sections -Wl,--gc-sections -fuse-ld=mold", marks=extended),
    pytest.param("clang", "-gdwarf-5", marks=extended),
    pytest.param("clang", "-gdwarf-4", marks=extended),
    pytest.param("clang", "-gline-tables-only", marks=extended),
    pytest.param("clang", "-gdwarf-5 -gsplit-dwarf", marks=extended),
    pytest.param("clang", "-flto=thin -fuse-ld=lld", marks=extended),
])
def test_compilers_and_versions(box, compiler, flags):
    program = box.compile("symbols/chain.c", *flags.split(), compiler=compiler)
    assert_c_chain_and_hot_line(box, record(box, program))


@extended
@pytest.mark.parametrize("flags", [[], ["-gsplit-dwarf"]], ids=["whole", "split"])
def test_units_with_so_many_names_that_their_indexes_take_three_bytes(box, flags):
    names = ",".join(f"name_{number}" for number in range(70_000))
    box.write("many.h", f"__attribute__((used)) static enum many {{ {names} }} chosen;\n")
    flags = ["-gdwarf-5", "-include", "many.h", *flags]
    # A unit before it moves the chain's table of abbreviations.
    box.write("first.c", "int first(int x) { return x + 1; }")
    box.run("clang", "-c", *flags, "first.c")
    box.compile("symbols/chain.c", "-c", *flags, compiler="clang", output="chain.o")
    box.run("clang", "first.o", "chain.o", "-o", "chain")
    described = "chain.dwo" if "-gsplit-dwarf" in flags else "chain"
    assert "DW_FORM_strx3" in box.run("llvm-dwarfdump", "--debug-abbrev", described).stdout
    assert_c_chain_and_hot_line(box, record(box, "./chain"))


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(box, method):
    program = box.compile("symbols/chain.c")
    size = program.stat().st_size
    box.run("objcopy", f"--compress-debug-sections={method}", program)
    assert program.stat().st_size < size
    assert_c_chain_and_hot_line(box, record(box, program))


@pytest.mark.parametrize("compiler, version, packager", [
    ("gcc", 4, "dwp"),
    pytest.param("clang", 5, "llvm-dwp", marks=extended),
])
def test_package_of_split_units(box, compiler, version, packager):
    flags = [f"-gdwarf-{version}", "-gsplit-dwarf", "-ffunction-sections"]
    box.write("first.c", "int first(int x) { return x + 1; }")
    box.run(compiler, "-c", *flags, "first.c")
    box.compile("symbols/chain.c", "-c", *flags, compiler=compiler, output="chain.o")
    box.run(compiler, "first.o", "chain.o", "-o", "chain")
    box.run(packager, "first.dwo", "chain.dwo", "-o", "chain.dwp")
    box.run("rm", "first.dwo", "chain.dwo")
    assert_c_chain_and_hot_line(box, record(box, "./chain"))


@extended
@pytest.mark.parametrize("options", [[], ["--dwarf-5"]])
def test_what_dwz_moved_to_a_shared_file(box, options):
    program = box.compile("symbols/chain.c")
    box.run("cp", program, "twin")
    box.run("dwz", *options, "-m", "shared.debug", "-r", program, "twin")
    experiment = record(box, program)
    assert_c_chain_and_hot_line(box, experiment)

    (box.path / "shared.debug").unlink()
    assert "shared.debug, which is missing" in box.run(
        "hotspan", "report", experiment, "--view", "info", env={"COLUMNS": "1000"}).stdout


def test_symbol_table_alone(box):
    program = box.compile("symbols/chain.c", "-g0")
    assert_chain(box, record(box, program), C_CHAIN_WITHOUT_INLINES)


def test_symbols_packed_in_gnu_debugdata(box):
    program = box.compile("symbols/chain.c", "-g0")
    box.run("objcopy", "--only-keep-debug", program, "mini")
    box.run("xz", "mini")
    box.run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program)
    assert_chain(box, record(box, program), C_CHAIN_WITHOUT_INLINES)


def test_stripped_function_is_not_blamed_on_its_exported_neighbour(box):
    program = box.compile("symbols/chain.c", "-rdynamic")
    start = symbol_extent(box, program, "inner").start
    box.run("strip", program)
    assert_chain(box, record(box, program), ["main", "outer", f"chain+{start:#x}"])


@pytest.mark.parametrize("compiler, flags, chain", [
    ("g++", "-g", CXX_CHAIN),
    ("g++", "-g0", CXX_CHAIN[:-1]),
    pytest.param("g++", "-flto", CXX_CHAIN, marks=extended),
    pytest.param("clang++", "-g", CXX_CHAIN, marks=extended),
])
def test_cxx_by_source_names(box, compiler, flags, chain):
    program = box.compile("symbols/chain.cpp", flags, compiler=compiler)
    assert_chain(box, record(box, program), chain)


@extended
def test_fortran_by_source_names(box):
    program = box.compile("symbols/chain.f90", "-O1", "-fno-inline")
    assert_chain(box, record(box, program),
                 ["simulate", "physics::outer", "physics::outer::inner"])


def copy_source(box, name):
    return box.give(shutil.copy(WORKLOADS / "symbols" / name, box.path))


@extended
@pytest.mark.parametrize("mangling, method", [
    ([], "chain::shop::Mixer::inner"),
    (["-C", "symbol-mangling-version=v0"], "<chain::shop::Mixer>::inner"),
])
def test_rust_by_source_names(box, mangling, method):
    box.run("/usr/bin/rustc", "-O", "-g", *mangling, copy_source(box, "chain.rs"))
    assert_chain(box, record(box, "./chain"),
                 ["chain::main", "chain::shop::outer", method, "chain::shop::mix"])


@extended
def test_go_by_source_names_even_when_stripped(box):
    chain = ["main.main", "main.outer", "main.(*mixer).inner", "main.mix"]
    box.run("go", "build", "-o", "chain", copy_source(box, "chain.go"))
    assert_chain(box, record(box, "./chain"), chain)
    box.run("go", "build", "-o", "stripped", "-ldflags=-s -w", "chain.go")
    assert_chain(box, record(box, "./stripped", name="stripped.er"), chain[:-1])
