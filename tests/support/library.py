"""Building programs against the installed libhotspan, and reading their timers back."""

import re
import shlex
import shutil

import pytest

from support.sandbox import SOURCE

# Keeps an MPICH job to shared memory and loopback.
MPICH = {"UCX_TLS": "sm,self", "HYDRA_IFACE": "lo", "HYDRA_LAUNCHER": "fork"}


def library_folder(box):
    return next(box.prefix.rglob("libhotspan.so")).parent


def hotspan_flags(box, package="hotspan", static=False):
    """The compiler's and linker's arguments for a program that uses `package`."""
    folder = library_folder(box)
    options = ["--static"] if static else []
    found = box.run("pkg-config", "--cflags", "--libs", *options, package,
                    env={"PKG_CONFIG_PATH": str(folder / "pkgconfig")})
    flags = shlex.split(found.stdout)
    if not static:
        return flags
    archives = {"-lhotspan": "-l:libhotspan.a", "-lhotspan-mpi": "-l:libhotspan-mpi.a"}
    return [archives.get(flag, flag) for flag in flags]


def mpi_environment(box):
    """Keeps an Open MPI job to shared memory and loopback. Skips the test without the add-on."""
    if not shutil.which("mpirun") or not (library_folder(box) / "libhotspan-mpi.so").exists():
        pytest.skip("built without MPI")
    return {"TMPDIR": str(box.path), "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
            "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_mpi_yield_when_idle": "1"}


def timer_rows(box, experiment, *options):
    """The rows of the timers view, by name."""
    rows = box.report(experiment, "--view", "timers", *options)["rows"]
    by_name = {row["name"]: row for row in rows}
    assert len(by_name) == len(rows), "a timer has several rows"
    return by_name


def pstat_figures(output):
    """What pstat printed: {timer: {figure: (min, mean, max)}}, and each timer's whole heading."""
    figures, headings = {}, {}
    for line in output.splitlines():
        row = re.fullmatch(r"  (.+?) +(\S+) +(\S+) +(\S+)(  rank \d+)?(  \(on .*\))?", line)
        if row:
            figures[list(headings)[-1]][row[1]] = tuple(map(float, row.group(2, 3, 4)))
        elif not line.startswith("pstat: "):
            name = line.split("  ")[0]
            figures[name], headings[name] = {}, line
    return figures, headings


def manual_examples(page):
    """The literal displays under a manual page's DESCRIPTION and EXAMPLES, as plain text."""
    text = (SOURCE / "man" / page).read_text()
    section = "\n".join(part for part in text.split("\n.Sh ")
                        if part.startswith(("DESCRIPTION", "EXAMPLES")))
    displays = [part.split("\n", 1)[1].split("\n.Ed")[0] for part in section.split(".Bd ")[1:]]
    return [display.replace("\\&", "").replace("\\e", "\\") + "\n" for display in displays]
