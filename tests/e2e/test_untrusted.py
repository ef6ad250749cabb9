"""A stranger's experiment: its text stays text in every export, and its names lead nowhere."""

import csv
import gzip
import io
import json
import re
from xml.etree import ElementTree

import pytest

from support.blocks import fields, recursion
from support.synthetic import synthesize

CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202e]")
ODD = b"=1+1,\"q\" '</text><script>x</script>]]>&amp\n\r\x1b[2J\xc2\x9b\xff\xef\xbf\xbe\xe2\x80\xae"
SPELLED = "".join(f"\\x{byte:02x}" for byte in ODD)
# A slash in a frame would make the synthesizer look for a file.
FRAME = SPELLED.replace("\\x2f", "")
EVERYWHERE = f"""
stream command="{SPELLED}" host="{SPELLED}" traits=states
thread 100 "{SPELLED}"
note "{SPELLED}"
begin "{SPELLED}"
run 5ms "main;{FRAME}!{FRAME}"
block 2ms "main;{FRAME}"
end "{SPELLED}"
probe "probe{SPELLED}" 3
label odd 0 0.001 comment="{SPELLED}"
"""


@pytest.fixture(scope="module", name="exported")
def exported_fixture(module_box):
    name = synthesize(module_box, EVERYWHERE, ODD.replace(b"/", b"") + b".er")

    def exported(form):
        result = module_box.run("hotspan", "export", name, "--format", form, binary=True)
        assert not CONTROLS.search(result.stderr.decode())
        return result.stdout
    return exported


def test_folded_stacks_keep_one_line_each(exported):
    text = exported("folded").decode()
    assert re.fullmatch(r"main;=1\+1[^;\n]* 5\n", text) and not CONTROLS.search(text)


@pytest.mark.parametrize("form", ["speedscope", "trace"])
def test_json_exports_stay_json(exported, form):
    text = exported(form).decode()
    assert not CONTROLS.search(text)
    assert json.dumps(ODD.decode(errors="replace"))[1:-1] in json.dumps(json.loads(text))


def test_the_flame_graph_gains_no_markup(exported):
    text = exported("svg").decode()
    assert not CONTROLS.search(text)
    root = ElementTree.fromstring(text)
    scripts = root.findall(".//{*}script")
    assert len(scripts) == 1 and "1+1" not in scripts[0].text
    assert any("=1+1,\"q\" '<text><script>" in title.text for title in root.findall(".//{*}title"))


def test_pprof_gets_valid_utf8(exported):
    """Protocol buffers allow nothing else in a string."""
    message = gzip.decompress(exported("pprof"))
    names = re.findall(rb"=1\+1.*?\[2J.{6}", message, re.DOTALL)
    assert names and not any(b"\xff" in name for name in names)


@pytest.mark.parametrize("view", ["lines", "source --function main", "asm --function main"])
def test_paths_and_source_lines_stay_text(box, view):
    name = ODD.replace(b"/", b"").decode(errors="surrogateescape")
    line = b"/* " + ODD.replace(b"\n\r", b"") + b" */ int main(void) { return 0; }\n"
    box.write(name + ".c", line + b'/*\n=HYPERLINK("x")\n@SUM(1)\n*/\n')
    box.run("clang", "-g", "-w", name + ".c", "-o", "program")
    synthesize(box, "run 5ms ./program!main")
    printed = {form: box.run("hotspan", "report", "--view", *view.split(), "--format", form,
                             binary=True) for form in ("text", "csv", "json")}
    for result in printed.values():
        assert b"=1+1" in result.stdout
        assert not CONTROLS.search((result.stdout + result.stderr).decode())
    table = list(csv.reader(io.StringIO(printed["csv"].stdout.decode())))
    assert len(table) == 1 + len(json.loads(printed["json"].stdout)["rows"])
    assert not [field for row in table for field in row if re.match(r"\s*[=+@]", field)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("path, build_id", [("../../../outside", ""), ("app", "../../../outside"),
                                            ("/", "../labels")])
def test_the_names_of_binaries_lead_to_no_writing(box, path, build_id):
    box.run("mkdir", "-p", "a/b")
    box.write("outside", "untouched")
    box.write("stream", recursion("f", 3, [3], {2: fields(0, path, build_id, 0, 0)}))
    before = contents(box.path)
    box.run("hotspan", "import", "stream", "-o", "a/b/test.er")
    box.run("mkdir", "-p", "a/b/test.er/binaries")
    box.run("hotspan", "snapshot", "a/b/test.er", "-o", "a/b/copy.er")
    assert box.report("a/b/copy.er")["rows"][0]["self_samples"] == 1
    assert {path: data for path, data in contents(box.path).items()
            if not any(folder.suffix == ".er" for folder in path.parents)} == before


@pytest.mark.parametrize("name, target", [
    ("labels", "private/secret"), ("output", "private/secret"), ("binaries", "private"),
    ("binaries/abcd", "private/secret"),
])
def test_a_snapshot_neither_copies_nor_keeps_a_link(box, name, target):
    box.run("sh", "-c", "mkdir private && echo the password | tee private/secret private/abcd")
    box.run("hotspan", "import", "-", "-o", "test.er", binary=True,
            input=recursion("f", 3, [3], {2: fields(0, "app", "abcd", 0, 0)}))
    link = box.path / "test.er" / name
    box.run("mkdir", "-p", link.parent)
    box.run("ln", "-sfT", box.path / target, link)
    before = contents(box.path / "private")
    result = box.run("hotspan", "snapshot", "test.er", "-o", "copy.er", status=None)
    copy = box.path / "copy.er"
    assert (result.returncode, copy.exists()) in [(0, True), (1, False)]
    assert not any(path.is_symlink() for path in copy.rglob("*"))
    assert not any(b"password" in data for data in contents(copy).values())
    assert contents(box.path / "private") == before


def test_force_removes_a_link_in_an_experiment_and_not_what_it_leads_to(box):
    box.run("sh", "-c", "mkdir kept && echo data >kept/file")
    old = synthesize(box, "run 5ms old", "old.er")
    box.run("ln", "-s", box.path / "kept", f"{old}/streams/link")
    box.run("hotspan", "snapshot", synthesize(box, "run 5ms new"), "-o", old, "--force")
    assert box.report(old)["rows"][0]["name"] == "new"
    assert (box.path / "kept" / "file").read_text() == "data\n"
