"""Real programs, as Debian builds them."""

import shutil
import signal
import socket

import pytest

from support.recording import finish, info, record, rows, start_recording, times_ms
from support.sandbox import USER, wait_for

pytestmark = pytest.mark.extended

PYTHON_JOB = """
import json, re, time
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
data = {"rows": [{"numbers": list(range(50)), "text": "x" * 100} for _ in range(100)]}
while time.process_time() < 3:
    fib(18)
    json.loads(json.dumps(data, indent=1))
    sorted(map(str, range(3000)), key=lambda text: re.sub("1", "2", text))
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program, path="/usr/bin:/usr/sbin"),
                              reason=f"needs {program}")


@needs("python3.11-dbg")
def test_the_stacks_of_a_debug_python_reach_its_entry(box):
    record(box, "--no-scripts", "python3.11-dbg", box.write("job.py", PYTHON_JOB))
    samples = {row["name"]: row["total_samples"] for row in rows(box)
               if row["object"] == "python3.11-dbg"}  # the loader has a _start too
    assert samples["_start"] >= 0.99 * info(box)["samples"] > 300
    assert samples["_PyEval_EvalFrameDefault"] > 0.9 * info(box)["samples"]


@needs("redis-benchmark")
def test_labels_tell_two_kinds_of_redis_request_apart(box):
    server = box.start("redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "",
                       "--logfile", "redis.log")
    wait_for((box.path / "redis.sock").exists, "redis")
    collector = start_recording(box, "-p", server.pid)
    for label, command in ("sets", "sadd"), ("lists", "lpush"):
        box.run("er_label", "-o", "x.er", "-n", label, "-t", "start")
        box.run("redis-benchmark", "-s", "redis.sock", "-q", "-P", 64, "-n", 600000, "-r", 100000,
                "-t", command)
        box.run("er_label", "-o", "x.er", "-n", label, "-t", "stop")
    collector.send_signal(signal.SIGINT)
    finish(collector)

    commands = {"saddCommand", "pushGenericCommand"}
    assert times_ms(box, "--include", "sets").keys() & commands == {"saddCommand"}
    assert times_ms(box, "--include", "lists").keys() & commands == {"pushGenericCommand"}
    assert box.run("redis-cli", "-s", "redis.sock", "ping").stdout == "PONG\n"


NGINX_CONFIGURATION = """
daemon off; user daemon; worker_processes 2; pid {folder}/nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; gzip on; gzip_comp_level 9; gzip_types *; gzip_http_version 1.0;
    client_body_temp_path {folder}/temporary; proxy_temp_path {folder}/temporary;
    fastcgi_temp_path {folder}/temporary; uwsgi_temp_path {folder}/temporary;
    scgi_temp_path {folder}/temporary;
    server {{ listen unix:{folder}/nginx.sock; root {folder}; }}
}}
"""


def fetch(path, name):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(f"GET /{name} HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n".encode())
        return connection.makefile("rb").read()


@needs("nginx")
@needs("sudo")
@pytest.mark.privileged
@pytest.mark.unsanitized  # sudo drops the sanitizers' options
def test_nginxs_workers_are_recorded_through_sudo_for_the_user_to_label(box):
    if box.run("unshare", "--mount", "true", root=True, status=None).returncode:
        pytest.skip("namespaces cannot be made here")
    box.write("page.txt", "".join(f"{number * 7919 % 100003}\n" for number in range(100000)))
    configuration = box.write("nginx.conf", NGINX_CONFIGURATION.format(folder=box.path))
    master = box.start("nginx", "-e", "stderr", "-p", box.path, "-c", configuration, root=True)
    wait_for((box.path / "nginx.pid").exists, "nginx")
    assert "sudo" in record(box, "--yes", "-p", master.pid, status=1).stderr

    # These rules stand in for the machine's in the collector's own mount namespace, and only there.
    rules = box.path / "sudoers"
    rules.write_text(f"Defaults secure_path={box.prefix}/bin, !fqdn, !syslog, !pam_session\n"
                     f"{USER.pw_name} ALL=(root) NOPASSWD: {box.prefix}/bin/hotspan\n")
    rules.chmod(0o440)
    through_sudo = ["unshare", "--mount", "sh", "-c",
                    'mount --bind sudoers /etc/sudoers && exec "$@"', "sh", "setpriv",
                    f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups",
                    "sudo", "-n"]
    collector = start_recording(box, "-p", master.pid, prefix=through_sudo, root=True)
    box.run("er_label", "-o", "x.er", "-n", "pages", "-t", "start")
    for _ in range(8):
        assert fetch(box.path / "nginx.sock", "page.txt").startswith(b"HTTP/1.1 200")
    master.terminate()
    finish(collector)
    assert {"deflate", "ngx_http_output_filter"} <= times_ms(box, "--include", "pages").keys()
    assert {path.stat().st_uid for path in box.path.glob("x.er/**/*")} == {USER.pw_uid}
