"""How much of the CPU time of Debian's own programs tells the user nothing."""

import dataclasses
import glob
import os
import random
import re
import signal
import socket
from collections.abc import Callable
from pathlib import Path

from bench import programs
from bench.measuring import HOTSPAN, PERF_STACKS, forget_perf_data, in_turn, quietly, show
from bench.programs import scaled
from support.sandbox import wait_for

NGINX = """daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log access.log; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
        uwsgi_temp_path .; scgi_temp_path .; server {{ listen 127.0.0.1:{port}; root .; }} }}"""
ROOTS = re.compile(r"__libc_start_main|start_thread|clone3?|_dl_start")


@dataclasses.dataclass
class Job:
    command: list
    # For a server: the file that holds its pid, whether it is ready, and the client to run.
    pid_file: str = ""
    is_ready: Callable[[], bool] = lambda: True
    load: tuple = ()


def compressor(box, size, name, words):
    chooser = random.Random(1)
    vocabulary = [f"{chooser.getrandbits(bits % 40 + 8):x}" for bits in range(5000)]
    box.write("text", " ".join(chooser.choices(vocabulary, k=scaled(words, size))))
    return Job([name, "-9", "-k", "-f", "text"])


def compiler(box, size):
    large = programs.WORKLOADS / "bench" / "large.cpp"
    source = large if size == 1 else box.write("small.cpp", "#include <map>")
    return Job(["g++", "-O2", "-DUNIT=0", "-c", source, "-o", "unit.o"])


def redis(box, size):
    return Job(["redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
                "--pidfile", "redis.pid"], "redis.pid", (box.path / "redis.sock").exists,
               ("redis-benchmark", "-s", "redis.sock", "-t", "set,get", "-q", "-n",
                scaled(200_000, size)))


def nginx(box, size):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    box.write("index.html", "x" * 4000)
    box.write("nginx.conf", NGINX.format(port=port))
    return Job(["nginx", "-e", "stderr", "-p", box.path, "-c", "nginx.conf"], "nginx.pid",
               load=("hey", "-c", 10, "-n", scaled(100_000, size), f"http://127.0.0.1:{port}/"))


def postgresql(box, size):
    tools = Path(max(glob.glob("/usr/lib/postgresql/*/bin")))
    box.run(tools / "initdb", "--no-sync", "--no-locale", "-D", "data")
    pid_file, client = "data/postmaster.pid", [tools / "pgbench", "-h", box.path, "postgres"]
    job = Job([tools / "postgres", "-D", "data", "-k", box.path, "-c", "listen_addresses=",
               "-c", "fsync=off"], pid_file, lambda: "ready" in (box.path / pid_file).read_text(),
              (*client, "-c", 4, "-t", scaled(3000, size)))
    run(box, [], dataclasses.replace(job, load=(*client, "-i")))
    return job


def run(box, recorder, job):
    """Returns the CPU seconds of the job and its children. A server's client is not recorded."""
    forget_perf_data(box)
    process = quietly(box, *recorder, "time", "-f", "%U %S", "-o", "cpu", *job.command)
    if job.load:
        pid_file = box.path / job.pid_file
        wait_for(lambda: pid_file.exists() and pid_file.read_text() and job.is_ready(),
                 job.command[0])
        box.run(*job.load)
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGINT)
    assert process.wait() == 0, job.command
    return sum(map(float, (box.path / "cpu").read_text().split()))


def our_share(box, job):
    run(box, [*HOTSPAN, "--"], job)
    whole = useless = 0
    for line in box.run("hotspan", "export", "bench.er", "--format", "folded").stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        frames = stack.removesuffix(";[kernel]").split(";")
        whole += int(count)
        if frames[0] in ("[truncated]", "[kernel]", "[unsampled]") or "[unknown" in frames[-1]:
            useless += int(count)
    return 100 * useless / max(whole, 1)


def perfs_share(box, job):
    """Unprivileged, perf has no samples in the kernel, so this counts the ones that are of use."""
    cpu_seconds = run(box, [*PERF_STACKS, "--"], job)
    text = box.run("perf", "script", "--no-inline", "-F", "period,ip,sym", timeout=600).stdout
    useful_ns = 0
    for sample in filter(str.strip, text.split("\n\n")):
        period, *frames = sample.strip().splitlines()
        if frames and "[unknown]" not in frames[0] and ROOTS.search(sample):
            useful_ns += int(period)
    return max(0, 100 - useful_ns / 1e7 / max(cpu_seconds, 0.01))


def naming(box, size, rounds):
    jobs = {"gzip": lambda: compressor(box, size, "gzip", 5_000_000),
            "xz": lambda: compressor(box, size, "xz", 500_000),
            "g++": lambda: compiler(box, size), "redis-server": lambda: redis(box, size),
            "nginx": lambda: nginx(box, size), "PostgreSQL": lambda: postgresql(box, size)}
    for name, prepare in jobs.items():
        job = prepare()
        shares = in_turn(min(rounds, 3), ours=lambda: our_share(box, job),
                         perf=lambda: perfs_share(box, job))
        show(f"Unknown, truncated or kernel with no caller, {name}", "%", shares["ours"],
             at_most=10)
        show("... beside perf", "%", shares["ours"], "perf, stacks", shares["perf"])
