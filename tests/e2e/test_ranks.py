"""The ranks view, --by rank, and time inside MPI calls."""

import re
import shutil

import pytest

from support.library import MPICH, mpi_environment
from support.recording import MS, rows, times_ms
from support.synthetic import synthesize

BARRIER = "main;exchange;libmpi.so.40!PMPI_Barrier"


def rank(number, work_ms, waiting):
    return f"""
    stream rank={number} host=node{number % 2} traits=states
    thread 100
    begin step
    begin solve
    run {work_ms}ms main;solve
    end solve
    {waiting}
    end step
    thread 101 progress
    block 100ms libc.so.6!start_thread;libopen-pal.so.40!0x10;libc.so.6!epoll_wait
    thread 102 async
    block 100ms [truncated];libucs.so.0!ucs_event_set_wait;libc.so.6!epoll_wait
    """


JOB = (rank(10, 100, "") + rank(0, 40, f"run 60ms {BARRIER}") +
       rank(1, 10, f"run 10ms {BARRIER}\npreempt 70ms\nrun 10ms {BARRIER}") +
       rank(2, 10, f"block 60ms {BARRIER};libc.so.6!poll\nblock 30ms main;libc.so.6!read"))


def figures(box, *options, keys):
    return [tuple(row[key] / MS if key.endswith("_ns") else row[key] for key in keys.split())
            for row in rows(box, *options, experiment="test.er")]


def test_time_in_mpi_counts_however_the_rank_waits(box):
    synthesize(box, JOB)
    assert figures(box, "--view", "ranks", keys="rank host compute_ns mpi_ns idle_ns") == [
        (0, "node0", 40, 60, 0), (1, "node1", 10, 90, 0), (2, "node0", 10, 60, 30),
        (10, "node0", 100, 0, 0)]
    assert figures(box, "--view", "ranks", "-f", "stack ~ MPI_Barrier", keys="rank compute_ns") == \
        [(0, 0), (1, 0), (2, 0), (10, 0)]
    assert "Rank 10 computes longest" in \
        box.run("hotspan", "report", "test.er", "--view", "ranks").stdout


def test_time_between_polls_is_in_mpi_though_the_nearest_sample_is_not(box):
    synthesize(box, f"""
    stream rank=0 traits=states,sampled_waits
    run 2ms {BARRIER};libc.so.6!sched_yield
    run 4500us main;solve
    preempt 10ms
    run 5ms main;solve
    repeat 4
    preempt 20ms
    run 10us main;solve
    done
    run 5ms main;solve
    """)
    assert times_ms(box, "--metric", "wall", experiment="test.er")["PMPI_Barrier"] == 82


def test_the_view_needs_ranks(box):
    result = box.run("hotspan", "report", synthesize(box, "run 1ms main"), "--view", "ranks",
                     status=1)
    assert "has no ranks" in result.stderr


def test_the_librarys_own_threads_are_not_blocked_time(box):
    synthesize(box, JOB)
    assert "epoll_wait" not in times_ms(box, "--metric", "wall", experiment="test.er")
    assert sum(ms for ms, in figures(box, "--view", "threads", keys="blocked_ns")) == 90


@pytest.mark.parametrize("view", [["functions"], ["tree"], ["tree", "--inverted"], ["timers"]])
def test_by_rank_names_the_lowest_and_the_imbalance(box, view):
    synthesize(box, JOB)
    keys = "name min_ns min_by mean_ns max_ns max_by imbalance_ns total_min_by total_max_ns"
    assert ("solve", 10, 1, 40, 100, 10, 60, 1, 100) in \
        figures(box, "--view", *view, "--by", "rank", keys=keys)


def test_by_rank_tells_self_from_total_and_keeps_the_rank_that_never_waited(box):
    synthesize(box, JOB)
    keys = "name min_ns min_by max_ns total_min_ns total_min_by total_max_ns"
    assert figures(box, "--view", "timers", "--by", "rank", keys=keys)[0] == \
        ("step", 0, 10, 90, 100, 10, 100)
    assert figures(box, "--view", "tree", "--by", "rank", "--metric", "wall", "-f",
                   "stack ~ MPI_Barrier && rank != 1 || rank == 1 && leaf ~ solve",
                   keys=keys)[0] == ("main", 0, None, 0, 0, 10, 60)


def launcher(box, library, yields=True):
    if library == "mpich":
        if not shutil.which("mpiexec.mpich"):
            pytest.skip("needs MPICH")
        return ["mpiexec.mpich"], MPICH
    return ["mpirun", "--oversubscribe", "--bind-to", "none"], \
        {**mpi_environment(box), "OMPI_MCA_mpi_yield_when_idle": str(int(yields))}


@pytest.mark.parametrize("library, yields", [
    ("openmpi", True),
    pytest.param("openmpi", False, marks=pytest.mark.extended),
    pytest.param("mpich", False, marks=pytest.mark.extended),
])
def test_time_in_mpi_is_what_mpi_wtime_says(box, library, yields):
    command, environment = launcher(box, library, yields)
    program = box.compile("parallel/waiting_ranks.c", compiler=f"mpicc.{library}")
    output = box.run(*command, "-n", 3, "hotspan", "record", "-o", "x.er", program, env=environment)
    told_ms = dict(map(float, line.split()) for line in output.stdout.splitlines())
    ranks = rows(box, "--view", "ranks")
    for number in 0, 2:
        assert ranks[number]["mpi_ns"] / MS == pytest.approx(told_ms[number], rel=0.15)
    assert (ranks[1]["compute_ns"] + ranks[1]["idle_ns"]) / MS > 700
    assert ranks[1]["mpi_ns"] < ranks[0]["mpi_ns"] - 500 * MS


# All the atoms are in the first rank's half of the box, but for a sliver.
LOPSIDED_BOX = """
units lj
lattice fcc 0.8442
region box block 0 24 0 10 0 10
region filled block 0 14 0 10 0 10
create_box 1 box
create_atoms 1 region filled
mass 1 1.0
velocity all create 0.5 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 400
"""


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("lmp"), reason="needs LAMMPS")
def test_the_ranks_view_agrees_with_lammps(box):
    command, environment = launcher(box, "openmpi", yields=False)
    box.write("in.box", LOPSIDED_BOX)
    output = box.run(*command, "-n", 2, "hotspan", "record", "-o", "x.er", "lmp", "-in", "in.box",
                     env={**environment, "OMP_NUM_THREADS": "1"}).stdout
    loop_s = float(re.search(r"Loop time of (\S+)", output)[1])
    least_s, most_s = map(float, re.search(r"^Comm +\| (\S+) +\| \S+ +\| (\S+)", output,
                                           re.MULTILINE).groups())
    shares = [row["mpi_ns"] / (row["compute_ns"] + row["mpi_ns"] + row["idle_ns"])
              for row in rows(box, "--view", "ranks", "-f", 'stack ~ "Verlet::run"')]
    assert most_s / loop_s > 0.4
    assert shares == pytest.approx([least_s / loop_s, most_s / loop_s], abs=0.1)
