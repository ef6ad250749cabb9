"""Experiments written from descriptions; tests/tools/synthesizer.h gives their language."""

import subprocess


def synthesize(box, description, name="test.er"):
    """Writes a finished experiment in the box and returns its name."""
    box.run("synthesize", "-o", name, input=description)
    return name


class LiveExperiment:
    """An experiment that counts as being recorded, from now until `finish` or `kill`."""

    def __init__(self, box, description="", name="live.er"):
        self.name = name
        self.process = box.start("synthesize", "--live", "-o", name, stdin=subprocess.PIPE,
                                 stdout=subprocess.PIPE, encoding="utf-8")
        self.add(description)

    def add(self, description):
        """Returns once what the lines describe can be read."""
        self.process.stdin.write(f"{description}\nflush\n")
        self.process.stdin.flush()
        for _ in range(1 + description.splitlines().count("flush")):
            assert self.process.stdout.readline() == "flushed\n"

    def finish(self):
        self.process.communicate()
        assert self.process.returncode == 0

    def kill(self):
        """Ends it as a crash of the collector would."""
        self.process.kill()
        self.process.communicate()
