"""--fold-recursion leaves no function on a stack twice, in the tree and in every export."""

import gzip
import json

import pytest

from support.chains import chains
from support.symbol_cases import record
from support.synthetic import synthesize

PARSER = """
run 10ms main;expr;term;expr;term;expr;number
run 20ms main;expr;number
run 30ms main;expr;term;expr;term
run 40ms main;walk;walk;walk
"""
FOLDED = {"main;expr;number": 30, "main;expr;term": 30, "main;walk": 40}


@pytest.fixture(scope="module", name="parser")
def parser_fixture(module_box):
    synthesize(module_box, PARSER)
    return module_box


def export(box, *options, **run_options):
    return box.run("hotspan", "export", "test.er", "--fold-recursion", "--format", *options,
                   **run_options).stdout


def test_the_tree_folds_direct_and_mutual_recursion(parser):
    assert chains(parser, "test.er", "--fold-recursion") == FOLDED
    rows = parser.report("test.er", "--view", "tree", "--fold-recursion", "--inverted")["rows"]
    assert [row["name"] for row in rows] == "walk main number expr main term expr main".split()


def test_a_filter_still_sees_the_whole_stack(parser):
    assert chains(parser, "test.er", "--fold-recursion", "-f", "stack ~ term") == {
        "main;expr;number": 10, "main;expr;term": 30}


def test_folded_text_and_comparisons(parser):
    assert set(export(parser, "folded").splitlines()) == {
        f"{path} {count}" for path, count in FOLDED.items()}
    compared = export(parser, "folded", "--base", "stack ~ walk", "--per", "total")
    assert set(compared.splitlines()) == {"main;expr;number 0 30", "main;expr;term 0 30",
                                          "main;walk 40 40"}


def test_pprof(parser):
    parser.write("out.pb", gzip.decompress(export(parser, "pprof", binary=True)))
    assert chains(parser, "out.pb") == FOLDED


def test_speedscope_trace_and_svg(parser):
    document = json.loads(export(parser, "speedscope"))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    assert {";".join(names[frame] for frame in sample)
            for sample in document["profiles"][0]["samples"]} == set(FOLDED)
    frames = json.loads(export(parser, "trace"))["stackFrames"]

    def path(frame):
        return (path(frames[frame["parent"]]) + ";" if "parent" in frame else "") + frame["name"]
    assert {path(frame) for frame in frames.values()} == {"main", "main;expr", *FOLDED}
    assert export(parser, "svg").count("<title>walk") == 1


def test_recursion_through_an_inlined_function(box):
    box.write("a.c", """
        static volatile long left;
        __attribute__((noinline)) static void spin(void) { for (left = 2e7; left; left--); }
        static void outer(int depth);
        static inline __attribute__((always_inline)) void inner(int depth)
        { if (depth) outer(depth - 1); else spin(); left++; }
        __attribute__((noinline)) static void outer(int depth) { inner(depth); left++; }
        int main(int count, char **words) { outer(count); inner(count); return 0; }""")
    box.run("gcc", "-O1", "-g", "a.c")
    found = chains(box, record(box, "./a.out"), "--fold-recursion")
    assert {chain.partition(";main;")[2] for chain in found if chain.endswith("spin")} == {
        "outer;inner;spin", "inner;spin"}
