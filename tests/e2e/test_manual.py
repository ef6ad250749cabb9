"""Every command has the same manners, and the manual keeps up with the programs' own tables."""

import re
import shutil
import subprocess

import pytest

from support.sandbox import SOURCE
from support.server_run import SERVER_RUN
from support.synthetic import synthesize

COMMANDS = ["record", "top", "view", "report", "shell", "label", "export", "import", "snapshot",
            "doctor", "diff", "manual"]


def page(name):
    return (SOURCE / "man" / name).read_text()


def section(text, title):
    return re.search(rf"^\.Sh {title}\n(.*?)(?=^\.Sh |\Z)", text, re.M | re.S)[1]


def macro_words(text, macro):
    """The words that an mdoc macro marks up, in lists such as `.Fl f , -filter` too."""
    runs = re.findall(rf"\b{macro} (\S+(?: [,|] (?![A-Z][a-z] )\S+)*)", text)
    return {word.replace("\\&", "").replace("\\-", "-") for run in runs
            for word in re.split(" [,|] ", run)}


def options_in_help(text):
    terms = re.findall(r"^  (?:-(\w)\b,? ?|    )(?:-(-[\w-]+))?", text.split("Options:")[1], re.M)
    return {option for term in terms for option in term if option}


def test_help_and_the_page_of_hotspan_list_every_command(module_box):
    listed = module_box.run("hotspan", "--help").stdout.split("Commands:")[1].split("Options:")[0]
    assert set(re.findall(r"^  (\w+)", listed, re.M)) == set(COMMANDS)
    assert set(re.findall(r"^\.It Cm (\w+)", page("hotspan.1"), re.M)) == {*COMMANDS, "help"}


def test_the_page_of_hotspan_leads_to_every_other():
    named = {f"{name}.{number}" for name, number in re.findall(r"Xr (\S+) (\d)", page("hotspan.1"))}
    assert {path.name for path in (SOURCE / "man").glob("*.[1-8]")} - named == {"hotspan.1"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_help_with_an_example_and_a_version(module_box, command):
    result = module_box.run("hotspan", command, "--help")
    assert re.search(r"Examples:\n  \S", result.stdout) and result.stderr == ""
    assert module_box.run("hotspan", "help", command).stdout == result.stdout
    version = module_box.run("hotspan", "--version").stdout.split()[-1]
    assert module_box.run("hotspan", command, "--version").stdout.split()[-1] == version
    assert "--no-such" in module_box.run("hotspan", command, "--no-such", status=2).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_page_has_the_options_of_its_command(module_box, command):
    text = page("er_label.1" if command == "label" else f"hotspan-{command}.1")
    real = options_in_help(module_box.run("hotspan", command, "--help").stdout)
    assert {"h", "-help"} <= real
    assert real - {"h", "-help", "-version"} - macro_words(text, "Fl") == set()
    headings = "\n".join(re.findall(r"^\.It Fl .*", text, re.M))
    assert {word for word in macro_words(headings, "Fl") if word.startswith("-")} - real == set()


def test_the_shell_page_has_the_commands_of_the_table(box):
    synthesize(box, SERVER_RUN)
    names = re.findall(r"^  (\w+)", box.run("hotspan", "shell", input="help").stdout, re.M)
    headings = "\n".join(re.findall(r"^\.It Ic .*", page("hotspan-shell.1"), re.M))
    assert macro_words(headings, "Ic") == set(names)
    helps = box.run("hotspan", "shell", input="\n".join(f"help {name}" for name in names)).stdout
    assert all(re.search(rf"^{name}\b", helps, re.M) for name in names)
    assert max(len(line) for line in helps.splitlines()) <= 80


def test_the_report_page_has_every_view_and_key(box):
    text = page("hotspan-report.1")
    entries = dict(re.findall(r"^\.It Cm (\w+)\n(.*?)(?=^\.It |^\.El)", section(text, "THE VIEWS"),
                              re.M | re.S))
    listed = box.run("hotspan", "report", "--help").stdout.split("Views:")[1]
    assert list(entries) == re.findall(r"^  (\w+)", listed, re.M)

    name = synthesize(box, SERVER_RUN)
    assert set(box.report(name)["info"]) <= macro_words(section(text, "FORMATS"), "Li")
    parallel = synthesize(box, "stream rank=0\nrun 1ms main;libgomp.so.1!GOMP_parallel;f", "job.er")
    for view, entry in entries.items():
        if "and more" not in entry:
            by = ["--by", "pid"] if view == "functions" else []
            rows = box.report(parallel if view in ("ranks", "regions") else name, "--view", view,
                              "--function", "main", *by)["rows"]
            assert set(rows[0]) - macro_words(entry, "Li") == set(), view


@pytest.mark.parametrize("name", ["hotspan-report.1", "hotspan-shell.1"])
def test_the_examples_of_a_page_work(box, name):
    synthesize(box, SERVER_RUN)
    script = re.search(r"\.Bd .*?\n(.*?)\.Ed", section(page(name), "DESCRIPTION"), re.S)[1]
    assert "memcpy" in box.run("sh", "-ec", script).stdout


def test_the_example_of_the_main_page_works(box):
    box.write("server", "#!/bin/sh\n").chmod(0o755)
    script = re.search(r"\.Bd .*?\n(.*?)\.Ed", section(page("hotspan.1"), "DESCRIPTION"), re.S)[1]
    assert "filter: !warmup" in box.run("sh", "-ec", script).stdout


@pytest.mark.parametrize("words, message", [
    ([], "Commands:"),
    (["recrod"], 'did you mean "record"?'),
    (["--verison"], "did you mean --version?"),
])
def test_a_missing_or_mistyped_command_is_malformed(module_box, words, message):
    result = module_box.run("hotspan", *words, status=2)
    assert result.stdout == "" and message in result.stderr


def test_the_collector_is_looked_for_beside_hotspan_and_then_on_the_path(box):
    alone = shutil.copy(box.prefix / "bin" / "hotspan", box.path)
    nowhere = {"PATH": "/nowhere"}
    box.run(box.prefix / "bin" / "hotspan", "record", "--version", env=nowhere)
    box.run(alone, "record", "--version")
    assert "cannot find hotspan-collect" in box.run(alone, "record", env=nowhere, status=1).stderr


# The macros that mdoc calls in the middle of a line, and that are also words or symbols of ours.
WORDS_THAT_ARE_MACROS = set("Ad An Ap At Do Eo Lk Ms Mt No Nx Ox So Ta Ux".split())


@pytest.mark.parametrize("name", sorted(path.name for path in (SOURCE / "man").glob("*.[1-8]")))
def test_a_page_is_rendered_with_all_its_words(name):
    """A word that mdoc takes for a macro, or a line that roff takes for a request, vanishes."""
    path = SOURCE / "man" / name
    rendered = subprocess.run(["mandoc", "-Tascii", "-Owidth=1000", "-Wwarning", path], check=True,
                              capture_output=True, text=True).stdout
    rendered = re.sub(".\b", "", rendered)
    assert not re.findall(r"^ *\.[A-Z][a-z] .*", rendered, re.M)
    shown = set(re.findall(r"[A-Za-z]+", rendered))
    for line in path.read_text().splitlines():
        if re.match(r'\.(\\"|Bl|Bd|Dt|Dd|Os|Rv|Ex|Sm|Bk|Bf|St|Lb)', line):
            continue
        words = line.split()
        if line.startswith("."):
            # No only ever follows another macro's argument, and Ta only parts columns.
            first = words[1] if len(words) > 1 and words[:2] != [".It", "Ta"] else ""
            assert first not in WORDS_THAT_ARE_MACROS, line
            assert not (WORDS_THAT_ARE_MACROS - {"No", "Ta", "Ap"}) & set(words[1:]), line
            words = [word for word in words[1:] if not re.fullmatch(r"[A-Z][a-z]|Br[qoc]", word)]
        text = re.sub(r"\\(\(..|\[.*?\]|\*\(..|f.|.)", " ", " ".join(words))
        assert [word for word in re.findall(r"[A-Za-z]+", text)
                if word not in shown and word not in rendered] == [], line


def test_the_promises_are_rendered_whole():
    rendered = subprocess.check_output(["mandoc", "-Tascii", SOURCE / "man/hotspan.1"], text=True)
    assert "No label is lost" in rendered and "An experiment holds no stack memory" in rendered
