"""The ranks of a parallel job record into one experiment."""

import resource
import shutil
import subprocess

import pytest

from support.recording import described, finish, info, record, times_ms

LAUNCHERS = {
    "openmpi": lambda job, rank: {"OMPI_COMM_WORLD_RANK": str(rank), "PMIX_NAMESPACE": str(job)},
    "pmi": lambda job, rank: {"PMI_RANK": str(rank), "PMI_SIZE": "3", "PMI_JOBID": str(job)},
    "intel": lambda job, rank: {"PMI_RANK": str(rank), "PMI_SIZE": "3",
                                "I_MPI_HYDRA_UUID": f"{job}-7c26"},
    "slurm": lambda job, rank: {"SLURM_PROCID": str(rank), "SLURM_JOB_ID": "77",
                                "SLURM_STEP_ID": str(job)},
}


@pytest.fixture(scope="module")
def behaviours(module_box):
    return module_box.compile("behaviours.c")


def run_job(box, launcher, job, *arguments, ranks=3, status=0):
    """Starts the ranks at once, as the launcher would, and returns their messages."""
    collectors = [box.start("hotspan", "record", "-o", "x.er", *arguments, text=True,
                            env=LAUNCHERS[launcher](job, rank), stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE) for rank in range(ranks)]
    return [finish(collector, status)[1] for collector in collectors]


def streams(box):
    return sorted(path.name for path in box.path.glob("x.er/streams/*"))


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_join_and_a_second_job_needs_force(box, launcher):
    run_job(box, launcher, 1, "echo", "older")
    assert streams(box) == ["rank-0", "rank-1", "rank-2"] and info(box)["complete"]
    messages = run_job(box, launcher, 2, "touch", "ran", ranks=4, status=1)
    assert all("--force" in message for message in messages) and not (box.path / "ran").exists()
    run_job(box, launcher, 2, "--force", "echo", "newer", ranks=4)
    assert len(streams(box)) == 4 and "echo newer" in described(box)
    assert "echo older" not in described(box)
    assert [path.name for path in box.path.iterdir()] == ["x.er"]


def test_a_rank_is_never_recorded_twice_even_by_force(box):
    run_job(box, "pmi", 1, "true", ranks=1)
    (message,) = run_job(box, "pmi", 1, "--force", "true", ranks=1, status=1)
    assert "already holds a rank 0" in message


def test_hydras_jobs_are_told_apart_by_its_control_port(box):
    def run_rank(port, rank, status):
        box.run("sh", "-c", "hotspan record -o x.er true; exit $?", "proxy", "--control-port", port,
                env={"PMI_RANK": str(rank), "PMI_SIZE": "3"}, status=status)

    run_rank("head:4001", 0, status=0)
    run_rank("head:4001", 1, status=0)
    run_rank("head:4002", 2, status=1)
    assert streams(box) == ["rank-0", "rank-1"]


def test_ranks_must_name_the_experiment_and_a_batch_script_need_not(box):
    result = box.run("hotspan", "record", "true", env=LAUNCHERS["openmpi"](1, 0), status=2)
    assert "-o run.er" in result.stderr
    box.run("hotspan", "record", "true", env={"SLURM_PROCID": "0", "SLURM_JOB_ID": "77"})


@pytest.mark.parametrize("interface", [{}, {"PMI_RANK": "0", "PMI_SIZE": "1"}, {"PMIX_RANK": "0"}])
def test_the_shell_of_srun_pty_is_no_rank_but_what_it_launches_is(box, interface):
    shell = {**LAUNCHERS["slurm"](0, 0), "SLURM_PTY_PORT": "45418", "SLURM_STEP_NUM_TASKS": "1",
             **interface}
    box.run("hotspan", "record", "true", env=shell)
    for launched in ({"SLURM_STEP_NUM_TASKS": "4"}, {"PMI_RANK": "0", "MPI_LOCALNRANKS": "2"},
                     LAUNCHERS["openmpi"](1, 0)):
        box.run("setsid", "-w", "hotspan", "record", "true", env={**shell, **launched}, status=2)


def test_a_job_prints_one_summary(box, behaviours):
    script = (f"touch began.$PMI_RANK; until [ -e began.0 -a -e began.1 -a -e began.2 ]; "
              f"do sleep 0.02; done; exec {behaviours} halves 20000")
    (summary,) = [text for text in run_job(box, "pmi", 1, "sh", "-c", script) if "samples" in text]
    assert f"3 ranks: {info(box)['samples']:,} samples" in summary and "next: " in summary


def test_a_job_of_which_one_rank_is_recorded_prints_its_summary(box):
    assert "1 rank: " in run_job(box, "pmi", 1, "true", ranks=1)[0]


def test_a_rank_that_cannot_be_sampled_runs_and_is_listed(box):
    result = box.run(box.compile("deny_perf.c"), "hotspan", "record", "-o", "x.er", "--sampler",
                     "perf", "echo", "ran", env=LAUNCHERS["openmpi"](1, 5))
    assert result.stdout == "ran\n" and "rank 5 is not recorded" in described(box)


def test_a_rank_that_cannot_reach_the_experiment_still_runs(box):
    result = record(box, "echo", "ran", experiment="absent/x.er", env=LAUNCHERS["slurm"](1, 2),
                    status=1)
    assert result.stdout == "ran\n" and "rank 2 runs unrecorded" in result.stderr


@pytest.mark.extended
@pytest.mark.perf_event
@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
@pytest.mark.parametrize("locked_bytes", [None, 65536])
@pytest.mark.measures_time
def test_mpirun_makes_one_experiment_that_shows_the_slow_rank(box, behaviours, locked_bytes):
    def limit_locked_memory():
        if locked_bytes:
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (locked_bytes, locked_bytes))

    script = f"exec {behaviours} halves $((OMPI_COMM_WORLD_RANK == 2 ? 300000 : 50000))"
    job = ["mpirun", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "-n", 4,
           "hotspan", "record", "-o", "x.er", "sh", "-c", script]
    box.run(*job, preexec_fn=limit_locked_memory)
    work_ms = [times_ms(box, "-f", f"rank == {rank}")["first_work"] for rank in range(4)]
    assert work_ms.index(max(work_ms)) == 2
    if not locked_bytes:
        assert work_ms == pytest.approx([50, 50, 300, 50], rel=0.25)
    assert box.run(*job, status=None).returncode and len(streams(box)) == 4
