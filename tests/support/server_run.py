"""A small fixed experiment that the tests of the report, the shell and the manual share."""

MS = 1_000_000

# 230 samples in 0.2 s: 160 from the server's first thread, 50 from a worker, 20 from a child.
SERVER_RUN = """
stream command="./server -p 80" traits=states
thread 100 server
run 100ms main;init;load_config
repeat 10
    begin request
    run 3ms main;serve;parse;libc.so.6!memcpy
    run 1ms main;serve;lookup
    run 2ms main;serve;walk;walk;walk
    block 3ms main;serve;libc.so.6!fsync
    run 1ms [kernel]
    end request
done
thread 101 worker
run 45ms start_thread;lookup
run 5ms [truncated];deep
thread 200/200 child
run 20ms main;lookup
label warmup 0 0.1 comment="cold caches"
label load 0.1 0.12
label load 0.15 0.2
"""


def picked(rows, *keys):
    """Each row as a tuple of those keys' values."""
    return [tuple(row[key] for key in keys) for row in rows]
