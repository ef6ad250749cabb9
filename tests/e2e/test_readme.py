"""The README's examples, run as they are written, and its table of pages."""

import re
import shutil

import pytest

from support.sandbox import SOURCE

README = (SOURCE / "README.md").read_text()
SCRIPTS = re.findall(r"```sh\n(.*?)```", README, re.S)


@pytest.fixture(params=[pytest.param("perf", marks=pytest.mark.perf_event), "ptrace"])
def sampler(request):
    """The one that the machine leaves the examples with."""
    return request.param


def run_example(box, word, sampler):
    script, = [script for script in SCRIPTS if word in script]
    sandbox = [box.compile("deny_perf.c")] if sampler == "ptrace" else []
    shown = box.run(*sandbox, "bash", "-e", "-c", script).stdout
    assert box.report(word)["info"]["sampler"] == sampler
    return shown


def test_the_load_phase_shows_its_own_command_alone(box, sampler):
    assert "filter: load" in run_example(box, "load.er", sampler)
    names = {row["name"] for row in box.report("load.er", "--include", "load")["rows"]}
    assert "addListRangeReply" in names and "setGenericCommand" not in names


@pytest.mark.perf_event
def test_why_names_the_rare_command_from_the_timed_calls(box):
    sentence, = re.findall(r"^The slowest .*", run_example(box, "redis.er", "perf"), re.M)
    assert '"call"' in sentence and "keysCommand" in sentence


def test_why_names_the_rare_command_from_a_log(box, sampler):
    shown = run_example(box, "log.er", sampler)
    assert "The slowest 100 of 2,000" in shown and "keysCommand" in shown


def test_dev_has_the_commands_that_are_named(box):
    listed = box.run("bash", shutil.copy(SOURCE / "dev", box.path), "help").stdout
    named = set(re.findall(r"\./dev ([\w-]+)", README))
    assert {"demo", "test", "package"} <= named <= set(re.findall(r"^  (\S+)", listed, re.M))


def test_every_page_is_listed_and_installed(box):
    pages = {page.name for page in (SOURCE / "man").glob("*.[1-8]")}
    assert set(re.findall(r"`([\w-]+\.[1-8])`", README)) == pages
    installed = box.prefix.glob("share/man/*/*")
    assert {page.name for page in installed if not page.is_symlink()} == pages
