"""The shape of the project: its layers, what its programs link, and the demo."""

import re
import shutil
import subprocess

import pytest

from support.sandbox import SOURCE

LAYERS = re.findall(r"subdir\('((?:collector|analyzer)/\w+)'\)",
                    (SOURCE / "meson.build").read_text())
# Programs and the library: nothing is built on them.
ENDS = {"collect", "label", "runtime", "app"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_includes_only_those_above_it(layer):
    names = [path.split("/")[1] for path in LAYERS]
    place = LAYERS.index(layer)
    forbidden = (set(names[place + 1:]) | ENDS | {"..", "tools"}) - {names[place]}
    files = list((SOURCE / layer).rglob("*.[ch]"))
    assert files
    for path in files:
        included = set(re.findall(r'#\s*include "([^"/]+)/', path.read_text()))
        assert not included & forbidden, path


def test_every_folder_is_a_layer():
    folders = [*SOURCE.glob("collector/*/"), *SOURCE.glob("analyzer/*/")]
    assert {str(folder.relative_to(SOURCE)) for folder in folders} == set(LAYERS)


@pytest.mark.parametrize("program", ["hotspan-collect", "er_label"])
def test_the_collector_side_links_no_analyzer_library(box, program):
    needed = box.run("readelf", "-d", box.prefix / "bin" / program).stdout
    assert "libc.so" in needed
    assert not re.search(r"curses|tinfo|readline|libdw|libelf", needed)


def test_the_demo_prints_each_phase_apart(box):
    shutil.copy(SOURCE / "tests" / "demo.sh", box.path)
    (box.path / "workloads").mkdir()
    shutil.copy(SOURCE / "tests" / "workloads" / "phases.c", box.path / "workloads")
    shown = box.run("./demo.sh", "demo", stderr=subprocess.STDOUT).stdout
    labels, inside, outside = shown.split("$ hotspan report")[1:]
    assert all(phase in labels for phase in ["warmup", "load", "cooldown"])
    assert "hash_lookup" in inside and "fill_table" not in inside
    assert "fill_table" in outside and "hash_lookup" not in outside
