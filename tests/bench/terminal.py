"""The analyzer on a pseudo-terminal, timed from a key press to the end of the redraw."""

import fcntl
import os
import select
import struct
import termios
import time

from bench.measuring import cpu_seconds


class Terminal:
    def __init__(self, box, experiment):
        self.fd, inner = os.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        self.process = box.start("hotspan", "view", experiment, stdin=inner, stdout=inner,
                                 stderr=inner, env={"TERM": "xterm-256color"})
        os.close(inner)
        assert select.select([self.fd], [], [], 60)[0], "the analyzer drew nothing"
        self.settle()

    def settle(self, quiet=0.05):
        """Reads until the analyzer neither draws nor computes. Returns when it last drew."""
        last_output, cpu = None, -1
        while True:
            while select.select([self.fd], [], [], quiet)[0]:
                os.read(self.fd, 1 << 16)
                last_output = time.perf_counter()
            cpu, before = cpu_seconds(self.process.pid), cpu
            if cpu - before < quiet / 100:
                return last_output

    def press_ms(self, keys):
        began = time.perf_counter()
        os.write(self.fd, keys.encode())
        drawn = self.settle()
        assert drawn, f"{keys!r} changed nothing on the screen"
        return 1000 * (drawn - began)

    def command_ms(self, line):
        self.press_ms(":" + line)
        return self.press_ms("\r")

    def close(self):
        self.process.terminate()
        self.process.wait()
        os.close(self.fd)
