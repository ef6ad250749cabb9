"""Logs that the real tools wrote during a recording, held against what the server itself saw."""

import glob
import http.client
import os
import shutil
import signal
import socket

import pytest

from support.recording import finish, start_recording
from support.sandbox import wait_for

pytestmark = pytest.mark.extended

MS = 1_000_000

# It notes when it began and ended each slow request.
APPLICATION = """
import time, zlib
def report():
    began = time.time_ns()
    while time.time_ns() < began + 150e6:
        zlib.compress(bytes(range(256)) * 400, 9)
    with open("served", "a") as notes:
        print(began, time.time_ns(), file=notes)
def app(environ, start_response):
    if environ["PATH_INFO"] == "/report":
        report()
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]
"""
COMBINED = '%(h)s %(l)s %(u)s %(t)s "%(r)s" %(s)s %(b)s "%(f)s" "%(a)s"'
FINE_LOGGING = """
import logging
def post_fork(server, worker):
    handler = logging.FileHandler("fine.log")
    handler.setFormatter(logging.Formatter("%(message)s %(created)f"))
    logging.getLogger("gunicorn.access").addHandler(handler)
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    log_format timed '$remote_addr - $remote_user [$time_local] "$request" $status '
                     '$body_bytes_sent "$http_referer" "$http_user_agent" $request_time $msec';
    access_log front.log timed;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t;
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://127.0.0.1:{backend}; }} }}
}}
"""
APACHE = r"""
ServerName localhost
Listen 127.0.0.1:{port}
PidFile apache.pid
ErrorLog apache.errors
LoadModule mpm_prefork_module /usr/lib/apache2/modules/mod_mpm_prefork.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule proxy_module /usr/lib/apache2/modules/mod_proxy.so
LoadModule proxy_http_module /usr/lib/apache2/modules/mod_proxy_http.so
ProxyPass / http://127.0.0.1:{backend}/
CustomLog front.log "%h %l %u %t \"%r\" %>s %O \"%{{Referer}}i\" \"%{{User-Agent}}i\" %D %{{usec}}t"
"""


def program(name, *folders):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *folders]))
    return path or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def browse(port):
    for number in range(100):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", f"/{'report' if number % 20 == 10 else 'cart'}?user={number}")
        assert connection.getresponse().read() == b"ok"
        connection.close()


class Site:
    """gunicorn, being recorded."""

    def __init__(self, box):
        self.box = box
        self.port = free_port()
        box.write("shop.py", APPLICATION)
        box.write("fine.py", FINE_LOGGING)
        self.collector = start_recording(
            box, "--", program("gunicorn"), "-c", "fine.py", "-b", f"127.0.0.1:{self.port}", "-p",
            "gunicorn.pid", "--access-logfile", "gunicorn.log", "--access-logformat",
            COMBINED + " %(D)s %(p)s", "shop:app")
        wait_for(lambda: listens(self.port), "gunicorn")

    def stop(self):
        os.kill(int((self.box.path / "gunicorn.pid").read_text()), signal.SIGTERM)
        finish(self.collector)

    def check_slow_requests(self, log, slack_ns=2 * MS):
        """Each interval of /report must hold the time that the application spent on it."""
        intervals = imported(self.box, log)
        slow = [each for each in intervals if each.get("text", "/report").endswith("/report")]
        zero = self.box.report("x.er", "--view", "labels")["info"]["start_epoch_ns"]
        served = [[int(time) - zero for time in line.split()]
                  for line in (self.box.path / "served").read_text().splitlines()]
        assert len(slow) == len(served) > 0
        for interval, (began, ended) in zip(slow, served):
            assert interval["start_ns"] - slack_ns < began < ended < interval["stop_ns"] + slack_ns


def imported(box, log):
    name = "".join(filter(str.isalnum, log))
    box.run("er_label", "-o", "x.er", "-n", name, "--import", log)
    return box.report("x.er", "--view", "labels", "--label", name)["rows"][0]["intervals"]


def explained(box, label):
    return box.report("x.er", "--view", "why", "--label", label)


def test_why_names_the_slow_url_from_gunicorns_own_log(box):
    site = Site(box)
    wait_for(lambda: (box.path / "fine.log").exists(), "the worker")
    browse(site.port)
    site.stop()
    assert len(imported(box, "gunicorn.log")) == 100
    coarse = explained(box, "gunicornlog")
    assert not coarse["enough_data"] and ' are "GET /report"' in coarse["headline"]
    imported(box, "fine.log")
    fine = explained(box, "finelog")
    assert ' are "GET /report"' in fine["headline"]
    computing = [row for row in fine["rows"] if row["state"] == "user"]
    assert computing[0]["name"] == "report" and computing[0]["significant"]


@pytest.mark.parametrize("server", ["nginx", "apache2"])
def test_why_names_the_slow_url_from_the_log_of_a_proxy(box, server):
    path, port = program(server), free_port()
    site = Site(box)
    wait_for(lambda: (box.path / "fine.log").exists(), "the worker")
    configuration = box.write("front.conf", (NGINX if server == "nginx" else APACHE).format(
        port=port, backend=site.port))
    front = box.start(path, *(["-e", "stderr", "-p", box.path, "-c"] if server == "nginx" else
                              ["-X", "-d", box.path, "-f"]), configuration)
    wait_for(lambda: listens(port), server)
    browse(port)
    wait_for(lambda: (box.path / "front.log").read_text().count("GET") == 100, "the last line")
    front.kill()
    site.stop()
    site.check_slow_requests("front.log")
    assert ' are "GET /report"' in explained(box, "frontlog")["headline"]


def test_k6s_logs_hold_the_requests(box):
    k6 = program("k6")
    site = Site(box)
    box.write("load.js", 'import http from "k6/http"; export default function () '
                         f'{{ http.get("http://127.0.0.1:{site.port}/report?user=1") }}')
    box.run(k6, "run", "--no-usage-report", "--address", "", "-i", "3", "--out", "csv=k6.csv",
            "--out", "json=k6.json", "load.js", env={"K6_CSV_TIME_FORMAT": "unix_micro"})
    site.stop()
    site.check_slow_requests("k6.csv", 50 * MS)
    site.check_slow_requests("k6.json", 50 * MS)


def test_heys_log_is_placed_by_its_date(box):
    """To within half a request, which allows for a busy machine while hey writes its file."""
    hey = program("hey")
    site = Site(box)
    box.run("sh", "-c", f"{hey} -n 3 -c 1 -o csv http://127.0.0.1:{site.port}/report > hey.csv")
    site.stop()
    site.check_slow_requests("hey.csv", 75 * MS)


def test_postgresql_and_pgbench_agree_on_when_a_statement_ran(box):
    folders = glob.glob("/usr/lib/postgresql/*/bin")
    initdb, postgres, pgbench = (program(name, *folders)
                                 for name in ["initdb", "postgres", "pgbench"])
    box.run(initdb, "--no-sync", "--no-locale", "-D", "data")
    collector = start_recording(
        box, "--", "sh", "-c", f"exec {postgres} -D data -k {box.path} -c listen_addresses= "
        "-c log_min_duration_statement=0 -c fsync=off 2> server.log")
    log = box.path / "server.log"
    wait_for(lambda: log.exists() and "ready to accept" in log.read_text(), "PostgreSQL")
    box.write("query.sql", "select pg_sleep(0.1),\n  'secret';\n")
    box.run(pgbench, "-h", box.path, "-n", "-f", "query.sql", "-t", "3", "--log", "postgres")
    os.kill(int((box.path / "data" / "postmaster.pid").read_text().split()[0]), signal.SIGINT)
    finish(collector)
    statements = [each for each in imported(box, "server.log") if "pg_sleep" in each["text"]]
    transactions = imported(box, next(box.path.glob("pgbench_log.*")).name)
    assert [each["text"] for each in statements] == ["select pg_sleep(?), ?"] * 3
    assert all(each["pid"] for each in statements) and len(transactions) == 3
    for inner, outer in zip(statements, transactions):
        assert outer["start_ns"] - 2 * MS < inner["start_ns"] < inner["stop_ns"] - 100 * MS
        assert inner["stop_ns"] < outer["stop_ns"] + 2 * MS


def test_ninjas_log_gives_the_steps_of_the_recorded_build(box):
    ninja = program("ninja")
    box.write("build.ninja", "rule step\n  command = sleep 0.2; date +%s%N > $out\n"
                             "build old: step\nbuild a: step old\nbuild b: step a\n")
    box.run(ninja, "old")
    finish(start_recording(box, "--", ninja))
    steps = imported(box, ".ninja_log")
    zero = box.report("x.er", "--view", "labels")["info"]["start_epoch_ns"]
    assert [step["text"] for step in steps] == ["a", "b"]
    for step in steps:
        written = int((box.path / step["text"]).read_text()) - zero
        assert step["start_ns"] + 100 * MS < written < step["stop_ns"] + 50 * MS
