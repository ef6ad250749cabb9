"""Each export, opened by the program that it is meant for; and what pprof reads, by us."""

import base64
import os
import re
import shutil
import subprocess

import pytest

from support.recording import MS, times_ms
from support.sandbox import BUILD, WORKLOADS
from support.server_run import picked
from support.synthetic import synthesize

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def recorded(module_box):
    module_box.run("hotspan", "record", "-o", "t.er", "--", module_box.compile("phases.c"), "1")
    module_box.run("er_label", "-o", "t.er", "-n", "later", "-t", "start=0.3")
    return module_box


def rendered(box, address):
    """The page's document after its scripts have run."""
    return box.run("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-quic",
                   "--enable-unsafe-swiftshader", "--no-first-run", "--disable-sync",
                   "--disable-background-networking", "--disable-component-update",
                   "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=browser",
                   "--allow-file-access-from-files", "--virtual-time-budget=20000", "--dump-dom",
                   address, timeout=240).stdout


def go_build(output, package):
    subprocess.run(["go", "build", "-o", output, package], check=True,
                   env={**os.environ, "GO111MODULE": "off", "GOPATH": "/usr/share/gocode",
                        "GOCACHE": str(BUILD / "go-cache")})
    return output


@pytest.fixture(scope="module", name="pprof")
def pprof_fixture(module_box):
    return go_build(module_box.path / "pprof", "github.com/google/pprof")


def top_rows(text):
    """The name, flat value and cumulative value of each row of `pprof -top`."""
    rows = re.findall(r"^ *(\d+)(?:ns|B)? .*% +(\d+)(?:ns|B)? +\S+% +"
                      r"(.*?)(?: \((?:partial-)?inline\))?$", text, re.M)
    return {(name, int(flat), int(whole)) for flat, whole, name in rows}


def test_go_profiles_have_the_totals_that_pprof_shows(module_box, pprof):
    module_box.run(go_build(module_box.path / "profiled", WORKLOADS / "profiled.go"))
    for path, metric, unit in [("cpu.pprof", "cpu", "ns"), ("heap.pprof", "inuse_space", "B"),
                               ("heap.pprof", "alloc_space", "B"),
                               ("heap.pprof", "alloc_objects", "count")]:
        theirs = top_rows(module_box.run(pprof, "-top", f"-sample_index={metric}", f"-unit={unit}",
                                         "-nodefraction=0", path).stdout)
        assert len(theirs) >= 3
        assert set(picked(module_box.report(path, "--metric", metric)["rows"], "name", "self_value",
                          "total_value")) == theirs
    heap = module_box.report("heap.pprof", "--view", "lines")
    assert heap["info"]["metrics"][0] == {"name": "inuse_space", "unit": "bytes"}
    assert heap["rows"][0]["function"] == "main.keep" and heap["rows"][0]["line"] > 0


def test_waits_in_pprof_are_cut_at_the_edges_of_labels(box, pprof):
    synthesize(box, "stream traits=states\nrun 10ms main\nblock 100ms main;save\n"
                    "label a 0 30ms\nlabel a 50ms 60ms\nlabel b 20ms 110ms")
    box.run("hotspan", "export", "--metric", "wall", "-o", "t.pb.gz")
    for option, saving_ms in [("-tagfocus=label=a", 30), ("-tagfocus=label=b", 90),
                              ("-tagignore=label=a", 70), ("-nodefraction=0", 100)]:
        rows = top_rows(box.run(pprof, "-top", "-unit=ns", option, "t.pb.gz").stdout)
        assert ("save", saving_ms * MS, saving_ms * MS) in rows


def test_pprof_shows_the_same_totals(recorded, pprof):
    recorded.run("hotspan", "export", "t.er", "-o", "t.pb.gz")
    for theirs, ours in [([], []), (["-tagfocus", "label=later"], ["--include", "later"])]:
        top = recorded.run(pprof, "-top", "-sample_index=cpu", "-unit=ns", "-nodefraction=0",
                           *theirs, "t.pb.gz").stdout
        # pprof merges namesakes, such as the program's _start and the loader's.
        flat_ms, whole_ms = (times_ms(recorded, *ours, column=column, experiment="t.er")
                             for column in ("self_ns", "total_ns"))
        expected = {(name, round(flat_ms[name] * MS), round(whole_ms[name] * MS))
                    for name in whole_ms}
        assert len(expected) > 5
        assert top_rows(top) == expected


def test_speedscope_opens_the_profile(recorded):
    site = shutil.copytree(BUILD / "node_modules" / "speedscope" / "dist" / "release",
                           recorded.path / "speedscope")
    profile = recorded.run("hotspan", "export", "--format", "speedscope", binary=True).stdout
    loader = recorded.write("load.js", "speedscope.loadFileFromBase64('t.speedscope.json', "
                            f"'{base64.b64encode(profile).decode()}')")
    page = rendered(recorded, f"file://{site}/index.html#localProfilePath={loader}&view=sandwich")
    assert "hash_lookup" in page and "(1/2)" in page


def test_the_flame_graph_renders_and_zooms(recorded):
    picture = recorded.run("hotspan", "export", "--format", "svg").stdout
    click = ("<script>frames.find(f=>f.lastChild.textContent=='hash_lookup')"
             ".dispatchEvent(new Event('click'))</script></svg>")
    clicked = recorded.write("clicked.svg", picture.rsplit("</svg>", 1)[0] + click)
    page = rendered(recorded, f"file://{clicked}")
    widths = {name: float(width)
              for width, name in re.findall(r'width="([\d.e-]+)%" height="17"><title>(\w+)', page)}
    assert widths["hash_lookup"] == pytest.approx(100, abs=0.01)
    assert widths["fill_table"] == 0
