"""Debian's servers, each with the client that loads it."""

import contextlib
import dataclasses
import functools
import glob
import os
import signal
import socket
from collections.abc import Callable
from pathlib import Path

from bench import programs
from bench.measuring import quietly
from bench.programs import scaled
from support.sandbox import wait_for

NGINX = """daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log access.log; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
        uwsgi_temp_path .; scgi_temp_path .; server {{ listen 127.0.0.1:{port}; root .; }} }}"""


@dataclasses.dataclass
class Job:
    command: list
    # For a server: the file that holds its pid, whether it is ready, and the client to run.
    pid_file: str = ""
    is_ready: Callable[[], bool] = lambda: True
    load: tuple = ()


@contextlib.contextmanager
def serving(box, job, *wrapper):
    """Gives the server's pid once it is ready, and ends it afterwards."""
    pid_file = box.path / job.pid_file
    pid_file.unlink(missing_ok=True)
    process = quietly(box, *wrapper, *job.command)
    wait_for(lambda: pid_file.exists() and pid_file.read_text() and job.is_ready(), job.command[0])
    pid = int(pid_file.read_text().split()[0])
    yield pid
    os.kill(pid, signal.SIGINT)
    assert process.wait() == 0, job.command


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def web_load(port, requests):
    return ("hey", "-c", 4, "-n", max(requests, 4), f"http://127.0.0.1:{port}/")


def redis(box, size):
    return Job(["redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
                "--pidfile", "redis.pid"], "redis.pid", (box.path / "redis.sock").exists,
               ("redis-benchmark", "-s", "redis.sock", "-t", "set,get", "-q", "-n",
                scaled(100_000, size)))


def nginx(box, size):
    port = free_port()
    box.write("index.html", "x" * 4000)
    box.write("nginx.conf", NGINX.format(port=port))
    return Job(["nginx", "-e", "stderr", "-p", box.path, "-c", "nginx.conf"], "nginx.pid",
               load=web_load(port, scaled(30_000, size)))


def python_service(box, size):
    port = free_port()
    return Job(["/usr/bin/python3", programs.WORKLOADS / "bench" / "python_service.py", port],
               "service.pid", load=web_load(port, scaled(5000, size)))


@functools.cache
def database(box):
    tools = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    box.run(tools / "initdb", "--no-sync", "--no-locale", "-D", "data")
    pid_file = "data/postmaster.pid"
    job = Job([tools / "postgres", "-D", "data", "-k", box.path, "-c", "listen_addresses=",
               "-c", "fsync=off"], pid_file, lambda: "ready" in (box.path / pid_file).read_text(),
              (tools / "pgbench", "-h", box.path, "postgres"))
    with serving(box, job):
        box.run(*job.load, "-i")
    return job


def postgresql(box, size, select_only=False):
    job = database(box)
    work = ("-n", "-S", "-t", scaled(6000, size)) if select_only else ("-t", scaled(1000, size))
    return dataclasses.replace(job, load=(*job.load, "-c", 4, *work))
