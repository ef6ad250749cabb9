"""Binaries and debug files are untrusted: damage costs names, and nothing else."""

import random
import re
import struct
import subprocess
import time

import pytest

from support.symbol_cases import symbol_extent
from support.symbol_oracle import code_addresses, our_chains


def sections(box, program):
    """The bytes of the file that each section takes up."""
    found = re.findall(r"\] (\S+) +\w+ +\w{16} (\w+) (\w+)",
                       box.run("readelf", "-SW", program).stdout)
    return {name: range(int(start, 16), int(start, 16) + int(size, 16))
            for name, start, size in found if int(size, 16)}


def with_bytes(box, program, offset, replacement):
    content = bytearray(program.read_bytes())
    content[offset:offset + len(replacement)] = replacement
    return box.write("damaged", bytes(content))


@pytest.mark.parametrize("compiler, flags, rounds", [
    ("g++", "-gdwarf-5", 100),
    pytest.param("g++", "-gdwarf-4 -gz", 100, marks=pytest.mark.extended),
    pytest.param("clang++", "-gdwarf-5", 100, marks=pytest.mark.extended),
])
def test_every_address_gets_an_answer_whatever_bytes_are_changed(box, compiler, flags, rounds):
    program = box.compile("symbols/chain.cpp", *flags.split(), compiler=compiler)
    whole = program.read_bytes()
    addresses = code_addresses(box, program, 60)
    places = [place for name, place in sections(box, program).items()
              if re.match(r"\.(debug|sym|str|dyn|rela|note|shstr)", name)]
    places += [range(1024), range(struct.unpack_from("Q", whole, 40)[0], len(whole))]
    answers = set()
    for seed in range(rounds):
        dice, content = random.Random(seed), bytearray(whole)
        place = dice.choice(places)
        for offset in dice.choices(place, k=dice.choice([1, 4, 32])):
            content[offset] = dice.choice([0, 0xff, dice.randrange(48), dice.randrange(256)])
        cut = dice.randrange(len(content)) if seed % 10 == 0 else len(content)
        chains = our_chains(box, box.write("damaged", bytes(content[:cut])), addresses)
        assert len(chains) == len(addresses), f"seed {seed}"
        answers.add(repr(chains))
    assert len(answers) > 5, "the damage missed what is read"


def test_symbols_remain_when_a_section_claims_a_terabyte(box):
    program = box.compile("symbols/chain.c", "-gz=zlib")
    damaged = with_bytes(box, program, sections(box, program)[".debug_info"].start + 8,
                         struct.pack("Q", 1 << 40))
    result = box.run("symbolize", damaged, input=hex(symbol_extent(box, program, "outer").start))
    assert result.stdout == "outer\t\t\t0\n\n"
    assert "is damaged" in result.stderr


def test_a_section_that_wraps_around_the_address_space_claims_no_code(box):
    program = box.compile("symbols/chain.c", "-g0")
    number = int(re.search(r"(\d+)\] \.plt ", box.run("readelf", "-SW", program).stdout)[1])
    header = struct.unpack_from("Q", program.read_bytes(), 40)[0] + 64 * number
    address_offset_size = struct.pack("QQQ", 2**64 - 16, sections(box, program)[".plt"][0], 2**32)
    damaged = with_bytes(box, program, header + 16, address_offset_size)
    [chain] = our_chains(box, damaged, symbol_extent(box, program, "outer")[:1])
    assert chain[-1].function == "outer"


@pytest.mark.parametrize("section", ["abbrev", "str", "line_str", "line", "rnglists", "aranges"])
def test_symbols_remain_when_a_section_is_gone(box, section):
    program = box.compile("symbols/chain.c")
    box.run("objcopy", f"--remove-section=.debug_{section}", program)
    [chain] = our_chains(box, program, symbol_extent(box, program, "outer")[:1])
    assert chain[-1].function == "outer"


def test_a_damaged_unit_leaves_the_others_readable(box):
    box.write("first.c", "int first(int x) { return x + 1; }")
    box.compile("symbols/chain.c", "-c", output="chain.o")
    box.run("gcc", "-g", "first.c", "chain.o", "-o", "chain")
    program = box.path / "chain"
    damaged = with_bytes(box, program, sections(box, program)[".debug_info"].start + 8,
                         b"\xff" * 12)
    extent = symbol_extent(box, program, "outer")
    assert our_chains(box, damaged, extent) == our_chains(box, program, extent)
    assert ["middle", "outer"] in [[frame.function for frame in chain]
                                   for chain in our_chains(box, damaged, extent)]


def test_a_binary_that_is_emptied_while_in_use_is_let_go(box):
    program = box.compile("symbols/chain.c", "-static")
    first, second = (symbol_extent(box, program, name).start for name in ("outer", "qsort"))
    tool = box.start("symbolize", program, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                     encoding="utf-8")
    print(hex(first), file=tool.stdin, flush=True)
    assert tool.stdout.readline().startswith(("outer", "middle"))
    program.write_bytes(b"")
    time.sleep(0.02)  # files are checked at most every 10 ms
    assert tool.communicate(hex(second))[0].endswith("\t\t\t0\n\n")
    assert tool.returncode == 0


@pytest.mark.parametrize("change", ["--remove-section=.debug_addr",
                                    "--update-section=.debug_addr=short"])
def test_symbols_remain_when_a_unit_points_far_from_its_addresses(box, change):
    text = box.compile("symbols/chain.c", "-gdwarf64", "-S", compiler="clang").read_text()
    text, count = re.subn(r"\.quad\s+\.Laddr_table_base0", ".quad -0x10000000000", text)
    assert count == 1
    box.write("short", b"\0\0")
    box.run("clang", box.write("far.s", text), "-o", "far")
    box.run("objcopy", change, "far")
    [chain] = our_chains(box, box.path / "far", symbol_extent(box, box.path / "far", "outer")[:1])
    assert chain[-1].function == "outer"
