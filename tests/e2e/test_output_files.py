"""An old output goes only once the new one is whole, and a copy is as private as its source."""

import os
import resource
import signal
import stat
import subprocess

import pytest

from support.recording import described, info, record
from support.sandbox import wait_for
from support.synthetic import synthesize

WIDE = "\n".join(f"run 1ms main;function_{number}" for number in range(2000))


def small_files(disposition=signal.SIG_IGN):
    """A preexec_fn under which a write past 1 KiB fails, or with SIG_DFL kills."""
    def prepare():
        signal.signal(signal.SIGXFSZ, disposition)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
    return prepare


def hidden(box):
    return list(box.path.glob(".hotspan-*"))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("script, options", [
    ("#!/no/such/interpreter", []),
    ("#!/usr/bin/env no-such-interpreter", []),
    ("#!/bin/sh\nexec ./no-such-program", ["--repeat", "3"]),
])
def test_force_keeps_the_old_experiment_if_the_command_cannot_start(box, script, options):
    record(box, "echo", "older")
    box.write("script", script + "\n").chmod(0o755)
    assert "left as it was" in record(box, "--force", *options, "./script", status=127).stderr
    assert "echo older" in described(box) and not hidden(box)


def test_the_stored_output_of_such_a_command_is_shown(box):
    record(box, "echo", "older")
    result = record(box, "--force", "--store-output", "env", "no-such-interpreter", status=127)
    assert "no-such-interpreter" in result.stderr and "echo older" in described(box)


def test_force_replaces_it_for_a_command_that_runs_and_fails(box):
    record(box, "echo", "older")
    record(box, "--force", "false", status=1)
    assert "echo older" not in described(box) and not hidden(box)


def test_a_recording_fails_if_its_experiment_is_deleted(box):
    messages = record(box, "sh", "-c", "rm -r x.er", status=1).stderr
    assert "x.er was deleted" in messages and "hotspan view" not in messages


def test_a_recording_goes_on_if_its_experiment_is_moved(box):
    record(box, "mv", "x.er", "y.er")
    assert info(box, experiment="y.er")["complete"]


@pytest.mark.parametrize("disposition, status", [(signal.SIG_IGN, 1),
                                                 (signal.SIG_DFL, -signal.SIGXFSZ)])
def test_a_failed_export_leaves_the_old_file(box, disposition, status):
    synthesize(box, WIDE)
    old = box.write("out.folded", "older 1\n")
    box.run("hotspan", "export", "-o", old, status=status, preexec_fn=small_files(disposition))
    assert old.read_text() == "older 1\n" and not hidden(box)


def test_an_export_keeps_links_and_permissions_and_writes_to_descriptors(box):
    synthesize(box, "run 3ms main")
    box.write("real", "older").chmod(0o640)
    box.run("ln", "-s", "real", "link.folded")
    box.run("hotspan", "export", "-o", "link.folded")
    assert (box.path / "real").read_text() == "main 3\n" and mode(box.path / "real") == 0o640
    box.run("sh", "-c", "hotspan export --format folded -o /dev/stdout | cat >piped")
    assert (box.path / "piped").read_text() == "main 3\n"


@pytest.mark.parametrize("words", [["snapshot", "wide.er"], ["import", "wide.stream"]])
def test_a_failed_copy_leaves_the_old_experiment(box, words):
    synthesize(box, "run 3ms main", "x.er")
    synthesize(box, "stream segment=2ms\n" + WIDE, "wide.er")
    box.run("sh", "-c", "cat wide.er/streams/*/*.blocks >wide.stream")
    box.run("hotspan", *words, "-o", "x.er", "--force", status=1, preexec_fn=small_files())
    assert info(box)["samples"] == 3 and not hidden(box)


@pytest.mark.parametrize("source, closed, words", [
    ("test.er", 0o700, ["snapshot", "test.er"]),
    ("test.er/streams", 0o700, ["snapshot", "test.er"]),
    ("test.er", 0o700, ["export", "test.er", "--format", "svg"]),
    ("stacks", 0o600, ["import", "stacks"]),
])
def test_a_copy_is_as_private_as_its_source(box, source, closed, words):
    synthesize(box, "run 3ms main\nlabel all 0 1")
    box.write("stacks", "main 3\n")
    box.run("chmod", "-R", "go+rX", ".")
    box.run("hotspan", *words, "-o", "open", preexec_fn=lambda: os.umask(0o022))
    assert mode(box.path / "open") & 0o044 == 0o044
    (box.path / source).chmod(closed)
    box.run("hotspan", *words, "-o", "closed", preexec_fn=lambda: os.umask(0o022))
    made = [box.path / "closed", *box.path.glob("closed/**/*")]
    assert [path for path in made if mode(path) & 0o077] == []


def test_a_killed_import_leaves_nothing_behind(box):
    importer = box.start("hotspan", "import", "-", "-o", "x.er", stdin=subprocess.PIPE)
    wait_for(lambda: list(box.path.glob(".hotspan-*/streams/import")), "the import to begin")
    importer.kill()
    wait_for(lambda: not hidden(box), "its folder to go")
