"""Processes, their memory and their idle threads on the screen."""

import re

# Memory rises by 300 MiB from 4 s to 5 s, while load_cache faults it in. Five threads only wait.
GROWTH = """
stream command=./server traits=states
thread 100 server
process command="./server --cache 300M" rss=10485760 read=0 written=0
run 4s main;serve
metric page-faults 50 main;serve
process
run 500ms main;serve
metric page-faults 76800 main;load_cache
run 500ms main;serve
process rss=325058560 read=104857600
run 5s main;serve
""" + "".join(f"thread {101 + i} pool-{i}\nblock 10s worker;libc.so.6!sem_wait\n" for i in range(5))

TWO_PROGRAMS = """
thread 10/10 make
process command="make all" rss=4096
run 100ms main;plan
thread 20/20 cc1
process parent=10 command="/usr/lib/gcc/cc1 -quiet -I include -D LEVEL=3 parser.c -o /tmp/x.s"
run 300ms main;parse
thread 21 helper
run 100ms main;emit
"""


def test_a_rise_in_memory_leads_to_the_code_that_faulted_it_in(view):
    screen = view(GROWTH)
    screen.press("5")
    screen.wait(re.compile(r"rss +310 MiB"), re.compile(r"read +100 MiB/s"), without=["write"])
    screen.press("j", ".")
    screen.wait(re.compile(r"Selected (9\d\d ms|1\.\d\d s) from 00:0[34]"),
                "page-faults in the selection", re.compile(r"(99\.9|100\.0)%.*load_cache"))


def test_idle_threads_share_a_track_until_it_is_opened(view):
    screen = view(GROWTH, height=30)
    screen.press("5")
    screen.wait(re.compile(r"idle +5 threads"), without=["pool-"])
    screen.press("j", "j", "j", "j")
    screen.wait("each thread")
    screen.press("Enter")
    screen.wait("pool-0", "pool-4", without=["5 threads"])


def test_a_process_is_chosen_with_all_its_threads(view):
    screen = view(TWO_PROGRAMS, width=60)
    screen.press("2")
    screen.wait(re.compile(r"80\.0%.* cc1"), re.compile(r"20\.0%.* make"))
    screen.command("processes")
    screen.wait("make all", "cc1 … parser.c")
    screen.press("j", "Enter")
    screen.wait("pid == 20", "parse", "emit", without=["plan"])


def test_threads_of_one_name_are_told_apart_by_their_titles(view):
    screen = view('thread 100/100 db\nprocess command="db: writer"\nrun 2s main\n'
                  'thread 101/101 db\nprocess command="db: vacuum"\nrun 1s main')
    screen.press("8")
    screen.wait(re.compile(r" 100 +db +db: writer\n.* 101 +db +db: vacuum\n"))
