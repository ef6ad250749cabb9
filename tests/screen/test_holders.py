"""Waits on the screen: their holders, and idle threads."""

CONTENDED = """
stream traits=states
thread 100 worker
run 1 main;parse
block 400ms main;lookup;libc.so.6!pthread_mutex_lock on=cache_lock owner=100/101
run 600ms main;reply
thread 101 janitor
run 1 keeper;scan
block 390ms keeper;rebuild_cache;libc.so.6!fsync on=/data/cache kind=file
run 610ms keeper;scan
thread 102 listener
block 2 listen;libc.so.6!accept4
"""


def test_a_wait_leads_to_its_holder_whose_pane_shows_what_it_waited_for(view):
    screen = view(CONTENDED)
    screen.command("waits")
    screen.wait("waiting for cache_lock in lookup, held by thread janitor")
    screen.press("O")
    text = screen.wait("Waiting in the selection, this thread")
    assert "Selected 400 ms from 00:01" in text
    assert "rebuild_cache" in text and "/data/cache" in text and "lookup" not in text


def test_wall_time_leaves_out_idle_threads_until_asked(view):
    screen = view(CONTENDED)
    screen.press("w")
    for key in "1", "2", "3":
        screen.press(key)
        assert "listen" not in screen.wait("by wall time less idle")
        screen.press("E")
        assert "less idle" not in screen.wait("listen")
        screen.press("E")
        screen.wait("by wall time less idle")
