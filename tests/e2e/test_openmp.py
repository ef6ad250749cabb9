"""OpenMP: workers under the code that launched their region, regions' names, and their waits."""

import pytest

from support.library import hotspan_flags
from support.recording import MS, record, rows, times_ms
from support.sandbox import WORKLOADS
from support.synthetic import LiveExperiment, synthesize

LAUNCH = "libgomp.so.1!GOMP_parallel"
POOL = "libc.so.6!clone3;libc.so.6!start_thread;libgomp.so.1!0x1cc40"
BARRIER = "libgomp.so.1!0x1f780;libc.so.6!syscall"
WORK = ("-f", '!(leaf ~ "omp wait")')
TWO_CALLERS = f"""
stream traits=states
thread 100
run 20ms main;setup;{LAUNCH};loop
run 30ms main;serial
begin solving
run 20ms main;solve;{LAUNCH};loop
block 40ms main;solve;{LAUNCH};{BARRIER}
end solving
run 10ms main;serial
thread 101
run 19ms {POOL};loop
block 32ms {POOL};{BARRIER}
run 58ms {POOL};loop;sqrt
"""


def paths(box, *options, experiment="test.er"):
    """Self milliseconds by call path."""
    found, path = {}, []
    for row in rows(box, "--view", "tree", *options, experiment=experiment):
        path[row["depth"]:] = [row["name"]]
        if row["self_ns"]:
            found[";".join(path)] = row["self_ns"] / MS
    return found


def test_workers_and_waits_go_under_the_launching_code(box):
    synthesize(box, TWO_CALLERS)
    assert paths(box, "--metric", "wall") == {
        "main;setup;loop": 39, "main;serial": 40, "main;solve;loop": 20,
        "main;solve;loop;sqrt": 58, "main;solve;loop;[omp wait]": 40, "[omp wait]": 32}
    (region,) = rows(box, "--view", "regions", "-f", "solving", experiment="test.er")
    assert [region[key] for key in ("name", "threads", "max_by")] == ["loop", 2, 101]
    assert [region[key + "_ns"] / MS for key in ("work", "wait", "min", "max", "imbalance")] == \
        [78, 40, 20, 58, 19]


@pytest.mark.parametrize("expression", ["solving", "stack ~ solve"])
def test_filters_and_snapshots_keep_the_workers_part(box, expression):
    synthesize(box, TWO_CALLERS)
    expected = {"main;solve;loop": 20, "main;solve;loop;sqrt": 58}
    assert paths(box, "-f", expression) == expected
    threads = rows(box, "--view", "threads", "-f", expression, experiment="test.er")
    assert [row["cpu_ns"] / MS for row in threads] == [58, 20]
    box.run("hotspan", "snapshot", "test.er", "-f", expression, "-o", "copy.er")
    assert paths(box, "-f", expression, experiment="copy.er") == expected


def test_native_keeps_the_runtimes_frames(box):
    synthesize(box, TWO_CALLERS)
    found = paths(box, "--native")
    assert found["main;solve;GOMP_parallel;loop"] == 20
    assert found["main;solve;[omp worker];[unknown in libgomp.so.1];loop;sqrt"] == 58


@pytest.mark.parametrize("masters", [
    f"run 5ms main;a;{LAUNCH};loop\nat 95ms\nrun 5ms main;b;{LAUNCH};loop",
    f"run 100ms main;a;{LAUNCH};loop\nthread 102\nrun 100ms other;b;{LAUNCH};loop",
    "run 100ms main;serial",
], ids=["unseen between two callers", "two masters", "no master"])
def test_an_uncertain_worker_stays_under_its_region_alone(box, masters):
    synthesize(box, f"thread 100\n{masters}\nthread 101\nat 40ms\nrun 20ms {POOL};loop")
    assert paths(box, "-f", "tid == 101") == {"loop": 20}


def test_regions_shorter_than_a_period_find_their_callers(box):
    synthesize(box, f"thread 100\nrepeat 10\nrun 1ms main;a;{LAUNCH};first\nrun 2ms main;serial\n"
                    f"run 1ms main;b;{LAUNCH};second\ndone\n"
                    f"thread 101\nrepeat 10\nrun 1ms {POOL};second\nrun 3ms {POOL};first\ndone")
    assert paths(box, "-f", "tid == 101") == {"main;a;first": 30, "main;b;second": 10}


def test_a_live_worker_is_grafted_once_its_master_is_seen(box):
    live = LiveExperiment(box, f"thread 100\nrun 10ms main;setup;{LAUNCH};loop\n"
                               f"thread 101\nat 20ms\nrun 10ms {POOL};loop")
    assert paths(box, "-f", "tid == 101", experiment=live.name) == {"loop": 10}
    live.finish()
    assert paths(box, "-f", "tid == 101", experiment=live.name) == {"main;setup;loop": 10}


def directive_lines(source):
    lines = (WORKLOADS / "parallel" / source).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if "omp parallel" in line]


@pytest.mark.parametrize("compiler, source, flags", [
    ("gcc", "regions.c", []),
    ("clang", "regions.c", []),
    ("gfortran", "regions.f90", ["-fno-inline", "-fno-optimize-sibling-calls"]),
    pytest.param("g++", "regions.c", [], marks=pytest.mark.extended),
    pytest.param("clang", "regions.c", ["-O0"], marks=pytest.mark.extended),
])
@pytest.mark.measures_time
def test_planted_shares_under_two_callers(box, compiler, source, flags):
    # In rounds, so that the samples lost in a stall are not all one caller's, and at a fixed rate,
    # since yielding threads would otherwise bring on windows and leave an eighth as many.
    program = box.compile(f"parallel/{source}", "-fopenmp", *flags, compiler=compiler)
    record(box, "-F", 999, program, 6, 360)
    times = times_ms(box, *WORK)
    region_ms = times[f"sweep [omp {source}:{directive_lines(source)[0]}]"]
    assert times["solve"] / region_ms == pytest.approx(0.75, abs=0.03)
    assert times["prepare"] / region_ms == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("clang", "-O2"), ("clang", "-O0")])
def test_timing_tells_a_function_from_its_region(box, compiler, level):
    program = box.compile("parallel/regions.c", "-fopenmp", level, compiler=compiler)
    symbols = {int(line[:16], 16): line[19:]
               for line in box.run("nm", "--defined-only", program).stdout.splitlines()}

    def located(name):
        lines = box.run("hotspan", "locate", name, program, "").stdout.splitlines()
        return [symbols[int(line.split()[1], 16)] for line in lines]

    assert located("sweep") == ["sweep"]
    entry, = located(f"sweep [omp regions.c:{directive_lines('regions.c')[0]}]")
    assert entry in ("sweep._omp_fn.0", ".omp_outlined.", "sweep.omp_outlined")


def test_a_timer_the_source_and_the_imbalance_of_a_real_run(box):
    record(box, box.compile("parallel/regions.c", "-fopenmp", "-DTIMERS", *hotspan_flags(box)))
    first, second = directive_lines("regions.c")
    all_ms = times_ms(box, "-f", "stack ~ sweep")["burn"]
    assert times_ms(box, "-f", "solving")["burn"] / all_ms == pytest.approx(0.75, abs=0.04)
    lines = {row["line"]: row for row in rows(box, "--view", "source", "--function", "sweep")}
    assert lines[first + 2]["total_ns"] / MS == pytest.approx(all_ms, rel=0.02)
    regions = {row["name"]: row for row in rows(box, "--view", "regions")}
    lopsided = regions[f"lopsided [omp regions.c:{second}]"]
    assert lopsided["threads"] == 3 and lopsided["wait_ns"] > 40 * MS
    assert lopsided["imbalance_ns"] / lopsided["max_ns"] == pytest.approx(1 - 140 / 300, abs=0.1)
