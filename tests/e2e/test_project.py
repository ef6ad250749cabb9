"""The shape of the project: its layers, what its programs link, and the demo."""

import graphlib
import re
import shutil
import subprocess

import pytest

from support.sandbox import SOURCE

# What each folder may include beside itself. Only collector/shared serves both sides.
MAY_INCLUDE = {
    "collector/shared/base": "",
    "collector/shared/experiment": "base",
    "collector/shared/elf": "base",
    "collector/shared/proc": "base experiment",
    "collector/shared/cli": "base experiment proc",
    "collector/shared/decode": "base",
    "collector/shared/logs": "base experiment decode",
    "collector/timer_ring": "base experiment",
    "collector/unwind": "base elf",
    "collector/target": "base experiment elf proc unwind",
    "collector/sampler": "base experiment elf proc unwind target",
    "collector/doctor": "base experiment proc cli target sampler",
    "collector/recorder": "base experiment proc timer_ring target sampler",
    "collector/hotspan-collect": "base experiment proc cli target sampler doctor recorder",
    "collector/er_label": "base experiment logs",
    "collector/libhotspan": "base experiment proc timer_ring sampler recorder",
    "analyzer/symbols": "base experiment elf",
    "analyzer/profile": "base experiment decode symbols",
    "analyzer/query": "base profile",
    "analyzer/analysis": "base profile query",
    "analyzer/views": "base experiment symbols profile query analysis",
    "analyzer/output": "base experiment decode symbols query analysis views",
    "analyzer/commands": "base experiment logs profile query analysis views output",
    "analyzer/tui": "base experiment cli profile query analysis views output commands",
    "analyzer/app": "base experiment cli symbols commands tui",
}


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_folder_includes_only_what_is_listed(folder):
    allowed = {*MAY_INCLUDE[folder].split(), folder.rpartition("/")[2]}
    files = list((SOURCE / folder).rglob("*.[ch]"))
    assert files
    for path in files:
        assert set(re.findall(r'#\s*include "([^"/]+)/', path.read_text())) <= allowed, path


def test_every_folder_is_listed_and_uses_only_earlier_ones():
    folders = {str(folder.relative_to(SOURCE))
               for side in ["collector", "collector/shared", "analyzer"]
               for folder in SOURCE.glob(f"{side}/*/")}
    assert folders - {"collector/shared"} == set(MAY_INCLUDE)
    earlier = set()
    for folder, uses in MAY_INCLUDE.items():
        assert set(uses.split()) <= earlier, folder
        earlier.add(folder.rpartition("/")[2])


# The screen's folders, each of which may include only itself and those before it.
SCREEN_FOLDERS = ["terminal", "widgets", "pages", "live", "."]


def screen_includes():
    """Each module of the screen, a .c and .h file of one name, and the others that it includes."""
    top, includes = SOURCE / "analyzer" / "tui", {}
    for path in top.rglob("*.[ch]"):
        module = path.relative_to(top).with_suffix("")
        used = map(type(module), re.findall(r'#include "tui/(.*)\.h"', path.read_text()))
        includes.setdefault(module, set()).update(set(used) - {module})
    assert any(includes.values())
    return includes


def test_the_screens_folders_include_only_those_listed_earlier():
    for module, used in screen_includes().items():
        allowed = SCREEN_FOLDERS[:SCREEN_FOLDERS.index(str(module.parent)) + 1]
        assert {str(other.parent) for other in used} <= set(allowed), module


def test_no_module_of_the_screen_is_listed_among_its_own_dependencies():
    graphlib.TopologicalSorter(screen_includes()).prepare()  # raises CycleError, naming the files


def test_no_type_name_is_defined_twice():
    places = {}
    for path in [*SOURCE.glob("collector/**/*.[ch]"), *SOURCE.glob("analyzer/**/*.[ch]")]:
        for name in re.findall(r"^(?:struct|union|enum) (\w+) \{", path.read_text(), re.M):
            places.setdefault(name, []).append(path.name)
    assert places
    assert {name: files for name, files in places.items() if len(files) > 1} == {}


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
