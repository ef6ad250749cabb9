"""hotspan snapshot: a copy shows what the original shows under the same filter."""

import re
import shutil

import pytest

from support.synthetic import LiveExperiment, synthesize

JOB = """
stream traits=states rank=0 segment=30ms
thread 100 server
repeat 3
    begin request
    run 10ms main;parse
    pause request
    block 7ms main;libc.so.6!poll
    begin request
    run 2ms [kernel]
    preempt 1ms
    pause request
    record request
    probe depth 4
done
lost samples 3
stream traits=states rank=1 offset=2ms
thread 200/200 other
run 50ms [truncated];work
label spike 0.020 0.040 comment="the one"
"""


def figures(report):
    """The rows, without the number of a timer's slowest event: the copy counts only its own."""
    return sorted(({**row, "max_index": None} for row in report["rows"]), key=str)


@pytest.mark.parametrize("kept", ["time in 0..", "spike", "!spike && rank == 0"])
def test_the_copy_equals_the_filtered_original(box, kept):
    synthesize(box, JOB)
    box.run("hotspan", "snapshot", "test.er", "-o", "part.er", "-f", kept)
    for view in [["functions", "--metric", "wall"], ["threads"], ["budget"], ["timers"],
                 ["labels"]]:
        original = box.report("test.er", "-f", kept, "--view", *view)
        copy = box.report("part.er", "--view", *view)
        assert figures(copy) == figures(original), view
    assert copy["info"]["total_samples"] == original["info"]["samples"] > 0
    assert (copy["info"]["lost"], copy["info"]["complete"]) == (3, True)


def test_a_recording_goes_on_and_the_copy_is_finished(box):
    live = LiveExperiment(box, "run 10ms main")
    box.run("hotspan", "snapshot", live.name, "-o", "part.er")
    live.add("run 5ms main")
    assert box.report(live.name)["info"]["samples"] == 15
    info = box.report("part.er")["info"]
    assert (info["samples"], info["complete"]) == (10, True)


def test_the_copy_has_names_when_the_original_and_the_program_are_gone(box):
    program = box.compile("phases.c")
    box.run("hotspan", "record", "-o", "test.er", "--", program, "0.3")
    box.run("hotspan", "snapshot", "-o", "part.er", "-f", "stack ~ hash_lookup")
    shutil.rmtree(box.path / "test.er")
    program.unlink()
    assert box.report("part.er")["rows"][0]["name"] == "hash_lookup"


def test_an_existing_experiment_needs_force(box):
    synthesize(box, "run 3ms main")
    synthesize(box, "run 9ms main", "part.er")
    assert "--force" in box.run("hotspan", "snapshot", "test.er", "-o", "part.er", status=1).stderr
    assert box.report("part.er")["info"]["samples"] == 9
    box.run("hotspan", "snapshot", "test.er", "-o", "part.er", "--force")
    assert box.report("part.er")["info"]["samples"] == 3


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_the_copy_has_no_output_and_no_history_of_labels(box):
    synthesize(box, "run 9ms main\nlabel req 0.001 0.002 text=/cart")
    box.write("test.er/output", "secret output")
    for words in (["-n", "secret_name", "-t", "start=0", "-t", "stop=0.001"],
                  ["-n", "kept", "-t", "start=0.002", "-C", "secret comment"],
                  ["-n", "kept", "-t", "start=0.003", "-k", "secret_key"]):
        box.run("er_label", "-o", "test.er", *words)
    box.run("hotspan", "shell", "test.er", input="unlabel secret_name\ncomment kept public\n")
    box.run("hotspan", "snapshot", "test.er", "-o", "part.er")
    assert b"secret" not in everything_in(box.path / "part.er")
    assert b"/cart" in everything_in(box.path / "part.er")
    labels = [box.report(name, "--view", "labels")["rows"] for name in ("test.er", "part.er")]
    assert labels[0] == labels[1] and [row["name"] for row in labels[1]] == ["req", "kept"]


def unpacked(box, name):
    """Every file of an experiment, with the blocks of its streams uncompressed."""
    contents = everything_in(box.path / name)
    for part in box.path.glob(f"{name}/streams/*/*.blocks"):
        rest = part.read_bytes()
        while rest:
            end = 64 + int.from_bytes(rest[8:12], "little")
            contents += box.run("zstd", "-dc", input=rest[64:end], binary=True, status=None).stdout
            rest = rest[end:]
    return contents


PRIVATE = """
stream command="./server --token=secret1" host=secret2 traits=states
thread 100 server
process command="worker: secret4"
run 3ms main
block 1ms main on=/secret5 kind=file
run 5ms main
process ended
label req 0.001 0.005 text=/secret3
"""


def test_redact_leaves_out_what_is_private_and_keeps_the_figures(box):
    synthesize(box, PRIVATE, "secret0.er")
    box.run("hotspan", "snapshot", "secret0.er", "-o", "plain.er", "-f", "req")
    secrets = set(re.findall(rb"secret\d", PRIVATE.encode())) | {b"secret0"}
    assert set(re.findall(rb"secret\d", unpacked(box, "plain.er"))) == secrets
    for source in "secret0.er", "plain.er":
        box.run("hotspan", "snapshot", source, "-o", "part.er", "-f", "req", "--redact", "--force")
        assert b"secret" not in unpacked(box, "part.er")
        assert b"./server" in unpacked(box, "part.er")
        assert box.report("part.er", "-f", "req")["rows"] == box.report("plain.er")["rows"]
