"""The archive works, wherever it is unpacked, in a root that holds nothing else but busybox."""

import json
import re
import shlex
import shutil

import pytest

from guests.guest import on
from guests.machine import Model, kernel_and_busybox, unpacked_archive
from support.terminal import Terminal

pytestmark = pytest.mark.timeout(1800)
PLACE = "/home/my tools"


class BareRoot:
    def __init__(self, box):
        self.box, self.path = box, box.path / "root"
        self.home = self.path / "home"
        (self.path / "bin").mkdir(parents=True)
        busybox = shutil.copy(kernel_and_busybox(Model()) / "bin/busybox", self.path / "bin")
        for name in ["sh", "cat", "less"]:
            (self.path / "bin" / name).symlink_to("busybox")
        self.archive = unpacked_archive("amd64", self.path / PLACE[1:])
        (self.path / "bin/hotspan").symlink_to(f"{PLACE}/bin/hotspan")
        for name in ["proc", "sys", "dev", "tmp"]:
            (self.path / name).mkdir()
        for path in [self.home, self.path / "tmp", busybox]:
            box.give(path)
        shutil.copy(box.compile("phases.c", "-static"), self.home)

    def command(self, script):
        return ["bwrap", "--bind", str(self.path), "/", "--dev-bind", "/dev", "/dev",
                "--bind", "/proc", "/proc", "--ro-bind", "/sys", "/sys", "--chdir", "/home",
                "--setenv", "HOME", "/home", "--setenv", "LANG", "en_US.UTF-8",
                "/bin/sh", "-ec", script]

    def run(self, script, **options):
        return self.box.run(*self.command(script), **options).stdout

    def rows(self, options):
        return json.loads(self.run(f"hotspan report --format json {options}"))["rows"]


@pytest.fixture(scope="module")
def root(module_box):
    made = BareRoot(module_box)
    made.run("hotspan record -o x.er ./phases 0.5")
    return made


def test_it_records_labels_and_reports(root):
    root.run("hotspan label -o x.er -n all -t start=0")
    assert root.rows("x.er --include all")[0]["name"] == "hash_lookup"


def test_the_collector_works_alone(root):
    root.run(f"cp '{PLACE}/bin/hotspan-collect' /tmp; /tmp/hotspan-collect -o y.er ./phases 0.5")
    assert root.rows("y.er")[0]["name"] == "hash_lookup"


def test_a_recorded_command_does_not_inherit_the_archives_locale_or_terminals(root):
    environment = root.run("hotspan record -o env.er /bin/busybox env")
    assert "LANG=en_US.UTF-8" in environment and PLACE not in environment


def test_it_disassembles(root):
    assert re.search(r"\bret", root.run("hotspan report x.er --view asm --function hash_lookup"))


def test_it_packs_and_opens_a_snapshot(root):
    root.run("hotspan snapshot x.er -o x.tar.zst")
    assert root.rows("x.tar.zst")[0]["name"] == "hash_lookup"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_it_reads_a_log_in_another_encoding(root, encoding):
    (root.home / "log.csv").write_bytes("start,stop,text\n0.01,0.02,5 € café\n".encode(encoding))
    root.run(f"hotspan label -o x.er -n {encoding[:2]} --import log.csv")
    assert "5 € café" in root.run("hotspan report x.er --view labels --by text --label " +
                                  encoding[:2])


def test_it_shows_its_manual(root):
    assert root.run("hotspan manual record").startswith("HOTSPAN-RECORD(1)")
    assert "hotspan-tutorial(7)" in root.run("hotspan manual")
    assert root.run("hotspan manual nothing", status=1) == ""


@pytest.mark.parametrize("kind", ["tmux-256color", "xterm-kitty"])
def test_top_is_drawn_in_colour_and_in_utf_8(root, kind):
    terminal = Terminal(root.box, shlex.join(root.command("hotspan top -- ./phases 0.5")),
                        env={"TERM": kind})
    try:
        terminal.wait("hash_lookup", "█")
        terminal.wait(re.compile(r"/24}"), coloured=True)
    finally:
        terminal.close()


def test_every_library_in_it_has_its_licence_and_its_source_named(root):
    readme = (root.archive / "README").read_text()
    assert all(name in readme for name in ["glibc 2.36", "readline 8", "llvm", "libiconv-"])
    assert "GNU GENERAL PUBLIC" in (root.archive / "licences" / "GPL-3").read_text()


@on(Model("arm64"))
def test_the_archive_for_aarch64_records_labels_and_disassembles(guest):
    guest.allow_perf_event()
    guest.compile("phases.c")
    shown = guest.shell("""hotspan record -o x.er ./phases 1
        er_label -o x.er -n all -t start=0
        hotspan snapshot x.er -o x.tar.zst
        hotspan report x.tar.zst --include all
        hotspan report x.er --view asm --function hash_lookup""").stdout
    assert "hash_lookup" in shown and "█" in shown and re.search(r"\bret\b", shown)
