"""How much of the CPU time of Debian's own programs tells the user nothing."""

import random
import re

from bench import programs
from bench.measuring import HOTSPAN, PERF_STACKS, forget_perf_data, in_turn, quietly, show
from bench.programs import scaled
from bench.servers import Job, nginx, postgresql, python_service, redis, serving

ROOTS = re.compile(r"__libc_start_main|start_thread|clone3?|_dl_start")


def compressor(box, size, name, words):
    chooser = random.Random(1)
    vocabulary = [f"{chooser.getrandbits(bits % 40 + 8):x}" for bits in range(5000)]
    box.write("text", " ".join(chooser.choices(vocabulary, k=scaled(words, size))))
    return Job([name, "-9", "-k", "-f", "text"])


def compiler(box, size):
    large = programs.WORKLOADS / "bench" / "large.cpp"
    source = large if size == 1 else box.write("small.cpp", "#include <map>")
    return Job(["g++", "-O2", "-DUNIT=0", "-c", source, "-o", "unit.o"])


def run(box, recorder, job):
    """Returns the CPU seconds of the job and its children. A server's client is not recorded."""
    forget_perf_data(box)
    wrapper = [*recorder, "time", "-f", "%U %S", "-o", "cpu"]
    if job.load:
        with serving(box, job, *wrapper):
            box.run(*job.load)
    else:
        assert quietly(box, *wrapper, *job.command).wait() == 0, job.command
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
    jobs = {"gzip": lambda: compressor(box, size, "gzip", 3_000_000),
            "xz": lambda: compressor(box, size, "xz", 300_000),
            "g++": lambda: compiler(box, size), "redis-server": lambda: redis(box, 4 * size),
            "nginx": lambda: nginx(box, 4 * size),
            "PostgreSQL": lambda: postgresql(box, 4 * size),
            "a Python service": lambda: python_service(box, 4 * size)}
    for name, prepare in jobs.items():
        job = prepare()
        shares = in_turn(1, ours=lambda: our_share(box, job),
                         perf=lambda: perfs_share(box, job))
        show(f"Unknown, truncated or kernel with no caller, {name}", "%", shares["ours"],
             at_most=10)
        show("... beside perf", "%", shares["ours"], "perf", shares["perf"])
