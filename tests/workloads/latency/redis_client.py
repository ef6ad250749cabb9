"""redis_client.py SOCKET: sends cheap commands and a rare KEYS, and prints when each took place."""

import random
import socket
import sys
import time

KEYS = 100_000
REQUESTS = 2_000


def main() -> None:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])

        def send(command: str) -> None:
            server.sendall(f"{command}\r\n".encode())
            server.recv(4096)

        for first in range(0, KEYS, 2_000):
            send("MSET " + " ".join(f"user:{key} 1" for key in range(first, first + 2_000)))
        chooser = random.Random(1)
        print("start,stop")
        for _ in range(REQUESTS):
            rare = chooser.random() < 0.02
            command = "KEYS session:*" if rare else f"GET user:{chooser.randrange(KEYS)}"
            start = time.time_ns()
            send(command)
            print(f"{start},{time.time_ns()}")
        send("SHUTDOWN NOSAVE")


if __name__ == "__main__":
    main()
