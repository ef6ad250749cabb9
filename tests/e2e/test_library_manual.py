"""The examples of the library's manual pages: each a source file, then the commands for it."""

import re

import pytest

from support.library import library_folder, manual_examples, mpi_environment
from support.sandbox import SOURCE

EXPECTED_OUTPUT = {
    "hello.c": r"^greeting +1 ",
    "requests.c": r"^\W*request +25 .*\n\W*parse request +25 ",
    "written.c": r"^line +10 +65 B",
    "queue.c": r"^\W*queued +4 +60 ",
    "steady.c": r"\A(?![\s\S]*warm_up)[\s\S]*steady_state",
    "solve.c": r"^  rows +600 +600 +600$",
    "ranks.f90": r"^  rows +100 +250 +400  rank 3$",
    "sieve.c": r" sift\n[\s\S]*sieve\.c",
    "batches.c": r"^pmc_writelog +12 +78 ",
}
PAGES = sorted(page.name for page in (SOURCE / "man").glob("*.3"))
DISPLAYS = [display for page in PAGES for display in manual_examples(page)]
EXAMPLES = {source.split()[1]: (source, commands)
            for source, commands in zip(DISPLAYS[::2], DISPLAYS[1::2])}


def test_every_page_has_an_example_and_every_example_is_checked():
    assert all(manual_examples(page) for page in PAGES)
    assert sorted(EXAMPLES) == sorted(EXPECTED_OUTPUT)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_builds_and_runs_as_printed(box, name):
    source, commands = EXAMPLES[name]
    folder = library_folder(box)
    environment = {"PKG_CONFIG_PATH": str(folder / "pkgconfig"), "LD_LIBRARY_PATH": str(folder),
                   **(mpi_environment(box) if "mpirun" in commands else {})}
    box.write(name, source)
    result = box.run("sh", "-ec", commands, env=environment)
    assert re.search(EXPECTED_OUTPUT[name], result.stdout, re.MULTILINE), result.stdout
    assert "warning" not in result.stderr


def test_every_public_function_is_in_a_page():
    headers = "".join(path.read_text() for path in (SOURCE / "include/hotspan").glob("*.h"))
    public = set(re.findall(r"\b((?:hotspan|pstat|pmc)_\w+)\(", headers)) - \
        {"hotspan_scope_begin", "hotspan_scope_end", "hotspan_monitor", "hotspan_highest_count"}
    pages = "".join((SOURCE / "man" / page).read_text() for page in PAGES)
    assert len(public) > 30 and public <= set(re.findall(r"^\.Nm (\w+)", pages, re.MULTILINE))
