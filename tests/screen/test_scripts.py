"""From a real server's slow requests to the line of Python that causes them."""

import http.client
import os
import re
import signal
import socket

import pytest

from support.recording import finish, start_recording
from support.sandbox import wait_for

APPLICATION = """
import time

def checksum(rounds):
    return sum([number * number for number in range(rounds)])

def rank_products():
    score = 0
    end = time.thread_time() + 0.06
    while time.thread_time() < end:
        for number in range(20000): score = (score * 31 + number) % 1000003
    return score

def app(environ, start_response):
    began = time.time()
    checksum(20000)
    if environ["PATH_INFO"] == "/report":
        rank_products()
    with open("requests.csv", "a") as log:
        print(began, time.time(), sep=",", file=log)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]
"""


def fetch(box, path):
    connection = http.client.HTTPConnection("shop")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(str(box.path / "shop.sock"))
    connection.request("GET", path)
    assert connection.getresponse().read() == b"ok"
    connection.close()


@pytest.mark.extended
def test_why_names_gunicorns_slow_function_and_two_keys_reach_its_line(box, view):
    box.write("shop.py", APPLICATION)
    box.write("requests.csv", "start,stop\n")
    box.write("ready.py", "def post_worker_init(worker): open('ready', 'w').close()")
    collector = start_recording(box, "--", "gunicorn", "-c", "ready.py", "-b", "unix:shop.sock",
                                "-p", "shop.pid", "shop:app")
    wait_for((box.path / "ready").exists, "the worker")
    for number in range(200):
        fetch(box, "/report" if number % 20 == 10 else "/cart")
    os.kill(int((box.path / "shop.pid").read_text()), signal.SIGTERM)
    finish(collector)
    box.run("er_label", "-o", "x.er", "-n", "request", "--import", "requests.csv")

    why = box.report("x.er", "--view", "why", "--label", "request")
    assert " in rank_products" in why["headline"], why["headline"]

    screen = view(description=None, arguments="x.er", width=120, height=30)
    screen.command("why request")
    # On a busy machine, waiting for a CPU is rightly the first cause.
    place = [row["name"] for row in why["rows"]].index("rank_products")
    assert all(row["state"] == "preempted" for row in why["rows"][:place])
    screen.press(*"j" * place)
    screen.press("Enter")
    screen.wait(re.compile(r"rank_products +shop.py:11"))
    screen.press("Enter")
    screen.chosen("for number in range(20000)")
