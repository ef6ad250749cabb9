"""A program on a pseudo-terminal, seen as the bytes that it writes rather than as a screen."""

import fcntl
import os
import re
import select
import struct
import termios
import time


class Dialogue:
    def __init__(self, box, *command, columns=80, env=None):
        self.fd, inner = os.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        box.give(os.ttyname(inner))
        self.process = box.start("setsid", "--ctty", "--wait", *command, stdin=inner, stdout=inner,
                                 stderr=inner, env={"TERM": "xterm", **(env or {})},
                                 start_new_session=False)
        os.close(inner)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.fd)

    def _read(self, deadline):
        """False once the program has closed the terminal."""
        ready = select.select([self.fd], [], [], max(0, deadline - time.monotonic()))[0]
        assert ready, f"timed out; the program had written {self.unread!r}"
        try:
            more = os.read(self.fd, 65536)
        except OSError:
            return False
        self.unread += more
        return bool(more)

    def send(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, pattern):
        """Waits for a match and returns it; what precedes its end is not looked at again."""
        deadline = time.monotonic() + 60
        while not (match := re.search(pattern.encode(), self.unread)):
            assert self._read(deadline), f"no {pattern!r} in {self.unread!r}"
        self.unread = self.unread[match.end():]
        return match

    def finish(self):
        """Waits for a successful exit and returns the rest of the output."""
        deadline = time.monotonic() + 60
        while self._read(deadline):
            pass
        assert self.process.wait(60) == 0, self.unread
        return self.unread.decode().replace("\r\n", "\n")
