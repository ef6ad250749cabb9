"""Ranks and OpenMP workers on the screen."""

import re

from support.synthetic import LiveExperiment

JOB = "".join(f"stream rank={rank} traits=states\nthread 100 solver\nrun {work}s main;solve\n"
              f"{wait} {11 - work}s main;libmpi.so.40!PMPI_Barrier\n"
              for rank, work, wait in [(2, 10, "run"), (10, 5, "preempt"), (0, 2, "block")])


def test_the_timeline_has_ranks_in_order_and_marks_time_in_mpi(view):
    screen = view(JOB)
    screen.press("5")
    screen.wait(re.compile(r" r0 .█+≈{40,}.*\n.* r2 .█{40,}≈+.*\n.* r10 .█{20,}.≈{20,}"), "≈ MPI")


def test_a_timer_on_a_live_screen_gains_the_workers_once_they_are_grafted(box, view):
    launch = "main;solve;libgomp.so.1!GOMP_parallel;loop"
    live = LiveExperiment(box, f"thread 100\nbegin step\nrun 100ms {launch}\nat 500ms\nend step\n"
                               "thread 101\nat 200ms\n"
                               "run 200ms libc.so.6!start_thread;libgomp.so.1!0x10;loop")
    screen = view(None, "live.er -f 'step && stack ~ solve'")
    screen.wait(re.compile(r"100 ms .* loop"))
    live.add(f"thread 100\nrun 100ms {launch}")
    screen.wait(re.compile(r"300 ms .* loop"))
    live.finish()


def test_the_tree_by_rank_shows_the_spread(view):
    screen = view(JOB)
    screen.command("tree --by rank")
    screen.wait(re.compile(r"2\.00 s +5\.67 s +10\.0 s +2 +solve"))
