"""What the screen says before any key is pressed, and that no key leads to a dead end."""

import json
import re

import pytest

from support.synthetic import synthesize

STATES = "stream traits=states\nthread 100 app\n"
TICKER = "thread 101 ticker\nrepeat 10\nrun 1ms tick\nblock 99ms tick;libc.so.6!poll\ndone\n"
TOP_LEVEL = "[python]!<module>@job.py:1"


@pytest.mark.parametrize("story, verdict, places", [
    ("run 700ms main;solve\nrun 300ms main;load;libc.so.6!memcpy\n" + TICKER,
     "Computing, on 1.0 CPUs: 100% user", "X solve 700 ms  Y memcpy in load 300 ms"),
    ("run 200ms main;copy\nrun 800ms main;copy;libc.so.6!write;[kernel]!ext4_write",
     "In the kernel, on 1.0 CPUs: 80% kernel, 20% user", "X write in copy 800 ms  Y copy 200 ms"),
    ("repeat 10\nrun 10ms main;save\nblock 90ms main;save;libc.so.6!fsync\ndone",
     "Waiting, on 0.10 CPUs: 90% blocked, 10% user", "X fsync in save 900 ms  Y save 100 ms"),
    ("repeat 10\nrun 40ms main;solve\npreempt 60ms\ndone",
     "Starved of CPU, on 0.40 CPUs: 60% waiting for a CPU, 40% user", "X solve 400 ms"),
    ("block 5s main;listen_loop;libc.so.6!accept\nrun 1ms main\nblock 5s main;listen_loop;"
     "libc.so.6!accept", "Idle, on 0.00 CPUs: its threads wait for work",
     "X accept in listen_loop 10.0 s"),
    ("block 1s main;libc.so.6!wait4\nthread 200/200 child\nrun 1s main;compile",
     "Computing, on 1.0 CPUs: 100% user", "X compile 1.00 s"),
    ("repeat 10\nrun 10ms main\nblock 90ms main;update;WaitOnLock;libc.so.6!epoll_wait\ndone",
     "Waiting, on 0.10 CPUs: 90% blocked, 10% user",
     "X lock wait in WaitOnLock 900 ms  Y main 100 ms"),
    ("run 600ms main;solve\n"
     "run 400ms main;sum;libmpi.so.40!MPI_Allreduce;libopen-pal.so.40!poll_all",
     "Computing, on 1.0 CPUs: 100% user", "X solve 600 ms  Y MPI_Allreduce in sum 400 ms"),
    ("run 1s main;commit;app+0x4f10;libc.so.6!memcpy",
     "Computing, on 1.0 CPUs: 100% user", "X memcpy in commit 1.00 s"),
    ("run 500ms main;solve_the_linear_system\nrun 300ms main;assemble_the_matrix\n"
     "run 200ms main;write_the_checkpoint_file", "Computing, on 1.0 CPUs: 100% user",
     "X solve_the_linear_system 500 ms  Y assemble_the_matrix 300 ms"),
    ('run 600ms "[truncated];[python]![unknown in python]"\nrun 400ms main;solve',
     "Computing, on 1.0 CPUs: 100% user", "X solve 400 ms"),
    (f"run 600ms {TOP_LEVEL};libc.so.6!memcpy\n"
     f"run 400ms {TOP_LEVEL};[python]!serve@/usr/lib/python3.11/x.py:1;libc.so.6!memset",
     "Computing, on 1.0 CPUs: 100% user", "X memcpy in <module> 600 ms  Y memset 400 ms"),
    ("run 100ms main\nblock 600ms main;find;libc.so.6!pthread_mutex_lock\n"
     "block 300ms main;find;libc.so.6!pthread_rwlock_rdlock",
     "Waiting, on 0.10 CPUs: 90% blocked, 10% user", "X lock wait in find 900 ms  Y main 100 ms"),
    ("run 100ms main\nblock 900ms main;step;libc.so.6!pthread_barrier_wait",
     "Waiting, on 0.10 CPUs: 90% blocked, 10% user",
     "X pthread_barrier_wait in step 900 ms  Y main 100 ms"),
    ("run 100ms main\nblock 900ms main;step;libgomp.so.1!GOMP_barrier;libc.so.6!syscall",
     "Waiting, on 0.10 CPUs: 90% blocked, 10% user", "X [omp wait] in step 900 ms  Y main 100 ms"),
], ids=["computing", "kernel", "waiting", "starved", "idle", "parent", "lock", "mpi", "stripped",
        "long", "nameless", "top level", "two locks", "barrier", "openmp"])
def test_the_first_rows_say_what_the_process_does_and_where(view, story, verdict, places):
    view(STATES + story).wait(f"\n{verdict}\n{places}\n")


def test_time_in_the_kernel_names_its_callers_in_its_row(box, view):
    screen = view(STATES + "run 200ms ~main;reply;libc.so.6!send;[kernel]![kernel]\n"
                  "run 400ms ~main;save;libc.so.6!write;[kernel]![kernel]\n"
                  "run 10ms ~main;log;libc.so.6!write;[kernel]![kernel]\n"
                  "run 300ms main;solve\nrun 80ms [kernel]\nrun 10ms main;libc.so.6!memset")
    screen.wait(re.compile(r"object\n.* \[kernel\] in save, reply +\[kernel\]\n"),
                "[kernel] with no known caller\n", re.compile(r"memset +libc"))
    for name in "functions", "lines":
        assert "[kernel] in save, reply " in box.run("hotspan", "report", "test.er", "--view",
                                                     name).stdout
    assert box.report("test.er")["rows"][0]["name"] == "[kernel]"


def test_a_row_is_not_put_down_to_the_odd_caller_that_is_known(box):
    name = synthesize(box, "run 990ms [truncated];libc.so.6!memcpy\n"
                           "run 10ms main;greet;libc.so.6!memcpy")
    assert re.search(r" memcpy +libc", box.run("hotspan", "report", name).stdout)


def test_a_wait_in_wall_time_names_the_callers_of_its_wrapper(view):
    screen = view(STATES + "repeat 9\nrun 1ms main\nblock 60ms main;save;WaitLatch;libc.so.6!read\n"
                  "block 30ms main;load;WaitLatch;libc.so.6!read\ndone")
    screen.press("w")
    screen.wait(re.compile(r"object\n.* read in save, load "))


def test_a_number_stays_on_the_row_of_its_unit(view):
    screen = view("run 500ms main;" + "f" * 28, width=34)
    screen.press("Enter")
    screen.wait("f:\n500 ms in all")


def test_a_place_is_a_key_away(view):
    screen = view(STATES + "repeat 9\nrun 10ms main;parse\nblock 90ms main;save;libc.so.6!fsync\n"
                  "done")
    screen.press("X")
    screen.wait("Callers of save", re.compile(r"callee .* 810 ms .* fsync"))
    screen.press("q", "Z", "Y")
    screen.wait("Callers of parse")


def test_time_with_no_stack_leads_to_the_hottest_function(view):
    screen = view(STATES + "run 600ms [kernel]\nrun 100ms main;parse\nrun 300ms main;solve")
    screen.press("4")
    screen.wait("Callers of solve", "[kernel] has no code")


def test_a_warning_that_never_changes_gives_way_once_seen(view):
    screen = view(STATES + 'run 500ms main\nnote "Locked memory is short."\nlost samples 7')
    screen.wait("! 7 lost, Locked memory is short")
    screen.press("j")
    screen.wait("! 7 lost…\n")
    screen.press("!")
    screen.wait("Locked memory is short")


def test_shared_frames_can_be_skipped(view):
    screen = view("run 600ms _start;boot;main;solve\nrun 399ms _start;boot;main;load\n"
                  "run 1ms _start;finish")
    screen.press("3")
    screen.wait("_start", "boot")
    screen.press("K")
    screen.wait(re.compile(r"all\n.main\n.solve .*load"), without=["_start", "boot"])
    screen.press("2")
    screen.wait(re.compile(r"99\.9% .* main"), "solve", without=["_start"])
    screen.press("K")
    screen.wait("_start")


def test_times_have_the_digits_that_tell_them_apart(box):
    name = synthesize(box, "run 5s main\nlabel long 1.039280907 3.500000001\n"
                      "label brief 4.000100200 4.000130300")
    text = box.run("hotspan", "report", name, "--view", "labels").stdout
    assert re.search(r"00:01\.039 +00:03\.500 ", text)
    assert re.search(r"00:04\.000100 +00:04\.000130 ", text)


def test_two_experiments_are_compared_from_the_command_line(box, terminal):
    synthesize(box, "run 2s main;solve\nrun 1s main;load", "before.er")
    synthesize(box, "run 1s main;solve\nrun 1s main;load", "after.er")
    printed = box.run("hotspan", "diff", "before.er", "after.er", "--per", "total", "--format=json")
    assert json.loads(printed.stdout)["rows"] == box.report(
        "after.er", "--view", "diff", "--base-experiment", "before.er", "--per", "total")["rows"]
    assert printed.stderr.startswith("hotspan diff: The errors cover sampling")
    assert "two experiments" in box.run("hotspan", "diff", "before.er", status=2).stderr

    screen = terminal("hotspan diff before.er after.er --per total")
    screen.wait(re.compile(r"-1\.00 s .* solve"), "F flame graph")
    screen.press("Q")
    assert screen.wait_for_exit() == 0
    screen = terminal("hotspan diff missing.er after.er")
    assert screen.wait_for_exit() == 1 and "missing.er" in screen.text()
