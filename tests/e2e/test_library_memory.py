"""Whichever allocation of libhotspan's fails, the program runs on."""

import pytest

from support.library import hotspan_flags

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def no_memory(module_box):
    return module_box.compile("library/no_memory.c", *hotspan_flags(module_box))


@pytest.mark.parametrize("scenario", ["pmc", "histogram"])
def test_the_program_reaches_its_end(box, no_memory, scenario):
    box.run(no_memory, scenario)


def test_pstat_prints_a_whole_table_or_says_why_not(box, no_memory):
    result = box.run(no_memory, "pstat")
    assert "out of memory" in result.stderr
    assert result.stdout.count("pstat: 1 process") == result.stdout.count("  rows ") >= 2
