"""Archived binaries, and snapshots that show the same names where the binaries are gone."""

import io
import os
import random
import shutil
import subprocess
import tarfile

import pytest

from support.recording import record
from support.sandbox import wait_for
from support.synthetic import synthesize

MIB = 1 << 20
VIEWS = [["--view", "functions"], ["--view", "lines"],
         ["--view", "asm", "--function", "hash_lookup"]]


def large_program(box, *flags):
    """phases, with 3 MiB of data and 3 MiB of code that never runs, neither of which compresses.
    Right after that code, it spends a while in _fini, which has no unwind entry."""
    box.write("noise", random.Random(1).randbytes(3 * MIB))
    ballast = box.write("ballast.s", """
        .section .rodata; .incbin "noise"
        .text; unused: .cfi_startproc; .incbin "noise"; .cfi_endproc
        .section .fini; mov $100000000, %ecx; 1: dec %ecx; jnz 1b
        .section .note.GNU-stack""")
    return box.compile("phases.c", ballast, *flags)


def shown(box, name):
    return [sorted(box.report(name, *view)["rows"], key=str) for view in VIEWS]


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-Wl,--build-id=none", "-gdwarf-4"]])
def test_a_large_binary_is_archived_small_and_shows_the_same(box, flags):
    program = large_program(box, *flags)
    record(box, program, "0.3")
    before = shown(box, "x.er")
    program.unlink()
    assert shown(box, "x.er") == before and all(before)
    assert size_of(box.path / "x.er") < MIB // 4


def test_the_summary_says_what_took_the_space(box):
    box.write("noise", random.Random(1).randbytes(2 * MIB))
    ballast = box.write("ballast.s", '.data; .incbin "noise"; .section .note.GNU-stack')
    summary = record(box, box.compile("phases.c", ballast), "0.05").stderr
    assert "MiB of that is the archived phases; --archive none" in summary


def test_a_binary_in_a_private_folder_has_a_private_copy(box):
    box.run("mkdir", "-m", "700", "home")
    record(box, box.compile("phases.c", output="home/phases"), "0.05",
           preexec_fn=lambda: os.umask(0o022))
    assert [path.stat().st_mode & 0o777 for path in box.path.glob("x.er/binaries/*")] == [0o600]


def advice_on(box, name):
    binaries = box.report("x.er", "--view", "info")["binaries"]
    return next(binary["advice"] for binary in binaries if binary["name"].startswith(name))


def test_archive_all_is_advised_where_it_would_have_helped(box):
    program = box.compile("phases.c")
    record(box, "--archive", "none", program, "0.1")
    program.unlink()
    assert "--archive all" in advice_on(box, "phases")


def test_archive_all_is_not_advised_for_a_library_that_was_already_deleted(box):
    box.write("spin.c",
              '#include <stdio.h>\nvoid spin(void) { puts("ready"); fflush(0); for (;;); }')
    box.write("main.c", "void spin(void); int main(void) { spin(); }")
    box.run("sh", "-c", "gcc -shared -fPIC spin.c -o libspin.so && gcc main.c ./libspin.so -o main")
    target = box.start("./main", stdout=subprocess.PIPE)
    assert target.stdout.readline() == b"ready\n"
    (box.path / "libspin.so").unlink()
    record(box, "--archive", "all", "--yes", "-d", "300ms", "-p", target.pid)
    assert "--archive all" not in advice_on(box, "libspin")


def with_debug_file(box):
    program = large_program(box)
    box.run("objcopy", "--only-keep-debug", program, "phases.debug")
    box.run("objcopy", "--strip-all", "--add-gnu-debuglink=phases.debug", program)
    return program


def with_split_dwarf(box):
    return box.compile("phases.c", "-gsplit-dwarf")


@pytest.mark.parametrize("build, output", [
    (with_debug_file, ["part.tar.zst"]),
    (with_split_dwarf, ["part.er", "--archive", "all"]),
])
def test_a_snapshot_has_the_same_names_with_none_of_the_files(box, build, output):
    record(box, "--archive", "none", build(box), "0.3")
    before = shown(box, "x.er")
    box.run("hotspan", "snapshot", "x.er", "-o", *output)
    for path in set(box.path.glob("phases*")) - {box.path / "phases.c"}:
        path.unlink()
    assert box.report("x.er")["rows"][0]["name"].startswith("[unknown")
    shutil.rmtree(box.path / "x.er")
    assert shown(box, output[0]) == before and all(before)
    box.run("hotspan", "snapshot", output[0], "-o", "again.tar.zst")
    assert shown(box, "again.tar.zst") == before


def test_only_archive_all_takes_the_systems_binaries(box):
    record(box, "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
    libc = subprocess.check_output("readelf -n $(gcc -print-file-name=libc.so.6)", shell=True,
                                   text=True).split("Build ID: ")[1].split()[0]
    for choice in "auto", "all":
        box.run("hotspan", "snapshot", "x.er", "-o", choice, "--archive", choice)
        assert (box.path / choice / "binaries" / libc).exists() == (choice == "all")


@pytest.fixture
def packed(box):
    synthesize(box, "run 9ms main;work\nlabel early 0 0.004")
    box.run("hotspan", "snapshot", "test.er", "-o", "part.tar.zst")
    box.run("mkdir", "tmp")
    box.env["TMPDIR"] = str(box.path / "tmp")
    return box.path / "part.tar.zst"


def test_a_tar_file_is_read_only_and_unpacks_to_an_experiment(box, packed):
    assert box.report(packed, "-f", "early")["info"]["samples"] == 4
    assert "hotspan import" in box.run("hotspan", "shell", packed, input="label late 0 1",
                                       status=1).stderr
    assert not list(box.path.glob("tmp/*"))
    box.run("tar", "-xf", packed)
    box.run("hotspan", "import", packed, "-o", "imported.er")
    for name in "part.er", "imported.er":
        box.run("er_label", "-o", name, "-n", "late", "-t", "start=0.006", "-t", "stop=0.009")
        assert box.report(name, "-f", "early || late")["info"]["samples"] == 7


def test_a_tar_file_is_replaced_only_by_force(box, packed):
    words = ["hotspan", "snapshot", "test.er", "-o", packed, "-f", "early"]
    assert "--force" in box.run(*words, status=1).stderr
    assert box.report(packed)["info"]["samples"] == 9
    box.run(*words, "--force")
    assert box.report(packed)["info"]["samples"] == 4


def test_a_killed_reader_leaves_nothing_unpacked(box, packed):
    shell = box.start("hotspan", "shell", packed, stdin=subprocess.PIPE)
    wait_for(lambda: list(box.path.glob("tmp/*/streams/*")), "the unpacking")
    shell.kill()
    wait_for(lambda: not list(box.path.glob("tmp/*")), "the folder to go")


def test_a_cut_tar_file_is_refused(box, packed):
    packed.write_bytes(packed.read_bytes()[:-40])
    assert "copy it again" in box.run("hotspan", "report", packed, status=1).stderr


def write_tar(box, *entries):
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as tar:
        tar.add(box.path / "test.er", "x.er")
        for entry in entries:
            tar.addfile(entry)
    box.run("zstd", "-o", "odd.tar.zst", input=plain.getvalue(), binary=True)


def test_a_tar_file_writes_nothing_outside_its_folder(box, packed):
    link = tarfile.TarInfo("x.er/binaries")
    link.type, link.linkname = tarfile.SYMTYPE, str(box.path)
    names = ["x.er/binaries/escaped", "x.er/streams/../../escaped", "x.er/../../escaped",
             str(box.path / "escaped")]
    write_tar(box, link, *map(tarfile.TarInfo, names))
    assert box.report("odd.tar.zst")["info"]["samples"] == 9
    assert not list(box.path.rglob("escaped"))


def test_a_tar_file_cannot_fill_the_disk(box, packed):
    huge = tarfile.TarInfo("x.er/binaries/huge")
    huge.size = 1 << 40
    write_tar(box, huge)
    assert "times as large" in box.run("hotspan", "report", "odd.tar.zst", status=1).stderr
