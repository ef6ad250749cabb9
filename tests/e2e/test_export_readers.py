"""Each export, opened by the program that it is meant for."""

import base64
import os
import re
import shutil
import subprocess

import pytest

from support.recording import MS, times_ms
from support.sandbox import BUILD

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


def test_pprof_shows_the_same_totals(recorded):
    pprof = recorded.path / "pprof"
    subprocess.run(["go", "build", "-o", pprof, "github.com/google/pprof"], check=True,
                   env={**os.environ, "GO111MODULE": "off", "GOPATH": "/usr/share/gocode",
                        "GOCACHE": str(BUILD / "go-cache")})
    recorded.run("hotspan", "export", "t.er", "-o", "t.pb.gz")
    for theirs, ours in [([], []), (["-tagfocus", "label=later"], ["--include", "later"])]:
        top = recorded.run(pprof, "-top", "-sample_index=cpu", "-unit=ns", "-nodefraction=0",
                           *theirs, "t.pb.gz").stdout
        rows = re.findall(r"^ *(\d+)(?:ns)? .*% +(\d+)(?:ns)? +\S+% +(.*?)(?: \(inline\))?$", top,
                          re.M)
        # pprof merges namesakes, such as the program's _start and the loader's.
        flat_ms, whole_ms = (times_ms(recorded, *ours, column=column, experiment="t.er")
                             for column in ("self_ns", "total_ns"))
        expected = {(name, round(flat_ms[name] * MS), round(whole_ms[name] * MS))
                    for name in whole_ms}
        assert len(expected) > 5
        assert {(name, int(flat), int(whole)) for flat, whole, name in rows} == expected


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
