"""<pstat.h> and pstat.fh, alone and across MPI ranks."""

import re
import shutil
import signal

import pytest

from support.library import MPICH, hotspan_flags, mpi_environment, pstat_figures, timer_rows
from support.sandbox import SOURCE

TIMES = {"wall time (s)", "CPU time (s)"}


@pytest.fixture(scope="module")
def scenarios(module_box):
    return module_box.compile("library/pstat_scenarios.c", *hotspan_flags(module_box))


def printed(output):
    """{timer: {figure: value}} of one process, whose lowest, mean and highest are equal."""
    timers = pstat_figures(output)[0]
    assert all(len(set(three)) == 1 for timer in timers.values() for three in timer.values())
    return {name: {figure: three[0] for figure, three in timer.items()}
            for name, timer in timers.items()}


def test_print_all_gives_each_timers_own_groups_and_registers(box, scenarios):
    timers = printed(box.run(scenarios, "print_all").stdout)
    assert list(timers) == ["solve", "quick", "bare"]
    assert timers["bare"] == {"calls": 0, "bytes": -1.5}
    assert set(timers["quick"]) == {"calls"} | TIMES
    solve = timers["solve"]
    assert (solve["calls"], solve["cells"], solve["flops"]) == (4, 10, 1)
    assert 0.020 <= solve["CPU time (s)"] <= timers["quick"]["CPU time (s)"]
    assert 0.040 <= solve["wall time (s)"] <= timers["quick"]["wall time (s)"]
    assert solve["minor page faults"] >= 800 and solve["voluntary switches"] >= 1
    assert {"user time (s)", "system time (s)", "peak memory growth (KiB)"} <= set(solve)


@pytest.mark.unsanitized
def test_transfers_leave_out_pstats_own_reading(box, scenarios):
    if box.run("cat", "/proc/self/io", status=None).returncode:
        pytest.skip("this kernel does not count transfers")
    solve = printed(box.run(scenarios, "print_all").stdout)["solve"]
    assert (solve["bytes read"], solve["bytes written"]) == (0, 4 * 12345)


def test_print_gives_only_what_is_asked_for(box, scenarios):
    timers = printed(box.run(scenarios, "print_some").stdout)
    assert {name: list(figures) for name, figures in timers.items()} == {
        "solve": ["calls", "CPU time (s)", "minor page faults", "major page faults", "flops"],
        "quick": ["calls", "CPU time (s)"],
        "bare": ["calls"],
    }


def test_calls_with_a_status_refuse_and_never_abort(box, scenarios):
    assert box.run(scenarios, "statuses").stderr == ""


@pytest.mark.parametrize("scenario, message", [
    ("on_unassigned", "pstat_on: handle 7 is not assigned"),
    ("off_unassigned", r"pstat_off: handle \d+ is not assigned"),
    ("acc_unassigned", r"pstat_acc: handle \d+ is not assigned"),
    ("on_while_on", 'pstat_on: timer "solve" is already on'),
    ("off_while_off", 'pstat_off: timer "solve" is already off'),
    ("wrong_count", 'pstat_acc: timer "solve" was allocated with 1 registers, but n is 2'),
])
def test_misuse_aborts_with_a_message(box, scenarios, scenario, message):
    result = box.run("prlimit", "--core=0", scenarios, scenario, status=-signal.SIGABRT)
    assert re.match(message, result.stderr)


def test_timers_and_registers_are_in_the_experiment(box, scenarios):
    box.run("hotspan", "record", "-o", "t.er", "--", scenarios, "print_all")
    rows = timer_rows(box, "t.er")
    assert {name: row["count"] for name, row in rows.items()} == \
        {"quick": 1, "solve": 4, "solve.cells": 4, "solve.flops": 4, "bare.bytes": 1}
    assert [rows[name]["sum"] for name in ("solve.cells", "solve.flops", "bare.bytes")] == \
        [10, 1, -1.5]
    assert rows["solve"]["parent"] == "quick"


def test_fortran_has_the_constants_of_c():
    def constants(file, pattern):
        found = re.findall(pattern, (SOURCE / "include/hotspan" / file).read_text())
        return {name.replace("_", "").lower(): value for name, value in found}

    in_c = constants("pstat.h", r"#define (PSTAT_\w+) (\d+)")
    assert len(in_c) >= 10
    for file in "pstat.fh", "pstat_consts.fh":
        assert constants(file, r"parameter \((\w+) = (\d+)\)") == {**in_c, "pstatnostat": "0"}


@pytest.mark.parametrize("width", [[], ["-fdefault-integer-8"]], ids=["i4", "i8"])
def test_fortran_in_nwchems_style_runs(box, width):
    program = box.compile("library/pstat_old_style.f", *width, *hotspan_flags(box))
    assert printed(box.run(program).stdout) == \
        {"w": {"calls": 0}, "x": {"calls": 1}, "a": {"calls": 0}}


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
@pytest.mark.parametrize("form", ["-ffixed-form -fdefault-integer-8", "-ffree-form -std=f2003"])
def test_fortran_counts_registers_from_one_and_prints_in_order(box, form, static):
    program = box.compile("library/pstat_either_form.f", *form.split(), "-Wall", "-Werror",
                          *hotspan_flags(box, static=static))
    with box.write("out", "").open("w") as out:  # Fortran buffers what it writes to a file
        box.run("hotspan", "record", "-o", "t.er", "--", program, stdout=out)
    everything, some = (box.path / "out").read_text().removeprefix("all\n").split("some\n")
    solve = printed(everything)["solve"]
    assert {name: solve[name] for name in set(solve) - TIMES} == \
        {"calls": 10, "cells": 55, "flops": 5}
    assert printed(some) == {"solve": {"calls": 10, "cells": 55}}
    assert timer_rows(box, "t.er")["solve.cells"]["sum"] == 55


@pytest.mark.unsanitized
@pytest.mark.parametrize("static", [False, pytest.param(True, marks=pytest.mark.extended)],
                         ids=["shared", "static"])
def test_four_ranks_print_their_imbalance_and_the_analyzer_shows_it(box, static):
    environment = mpi_environment(box)
    program = box.compile("library/pstat_ranks.c", *hotspan_flags(box, "hotspan-mpi", static),
                          compiler="mpicc")
    output = box.run("mpirun", "--oversubscribe", "-n", "4", "hotspan", "record", "-o", "run.er",
                     "--", program, env=environment).stdout
    assert output.count("pstat: 4 ranks") == 1
    timers, headings = pstat_figures(output)
    lowest, mean, highest = timers["solve"].pop("CPU time (s)")
    assert 0.010 <= lowest < mean < highest and mean >= 0.065 and highest >= 0.200
    assert timers == {"solve": {"calls": (1, 1, 1), "cells": (10, 65, 200)},
                      "exchange": {"calls": (1, 2.5, 4)},
                      "odd": {"calls": (0, 0, 0), "cells": (1, 2, 3)}}
    assert headings["solve"] == "solve  slowest: rank 2"
    assert headings["odd"] == "odd  (on 2 of 4 ranks)"

    assert [timer_rows(box, "run.er", "-f", f"rank == {rank}")["solve.cells"]["sum"]
            for rank in range(4)] == [10, 20, 200, 30]
    samples = [box.report("run.er", "-f", f"solve && rank == {rank}")["info"]["samples"]
               for rank in range(4)]
    assert samples.index(max(samples)) == 2


@pytest.mark.extended
@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="needs MPICH")
def test_the_same_add_on_serves_mpich(box):
    program = box.compile("library/pstat_ranks.c", *hotspan_flags(box, "hotspan-mpi"),
                          compiler="mpicc.mpich")
    timers = pstat_figures(box.run("mpiexec.mpich", "-n", "4", program, env=MPICH).stdout)[0]
    assert timers["solve"]["cells"] == (10, 65, 200)
