"""er_label: times, pairing, editing, commands, and the care that it takes of the journal."""

import fcntl
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.labelled import Labelled
from support.sandbox import SOURCE, wait_for
from support.synthetic import LiveExperiment


@pytest.fixture
def run(box):
    return Labelled(box)


@pytest.fixture
def live(box):
    return Labelled(box, LiveExperiment(box).name)


def markers(text):
    return [word for marker in text.split() for word in ("-t", marker)]


def time_zero(run, clock="monotonic"):
    metadata = (run.path / "experiment").read_text()
    return int(re.search(rf"zero_{clock}_ns (\d+)", metadata)[1]) / 1e9


@pytest.mark.parametrize("typed, shown", [
    ("0", "00:00"),
    ("150", "02:30"),
    ("150.25", "02:30.250"),
    ("75:20", "01:15:20"),
    ("75:20.5", "01:15:20.500"),
    ("02:10:05", "02:10:05"),
    ("02:10:05.000001", "02:10:05.000001"),
    ("0.1234567899999", "00:00.123456789"),
    ("360000000.000000001", "100000:00:00.000000001"),
])
def test_times_are_kept_exactly(run, typed, shown):
    run.label("-n", "a", "-t", f"start={typed}")
    assert run.listing() == f"a: 1 interval\n  1  {shown}  open\n"


@pytest.mark.parametrize("commands, expected, warnings", [
    (["start=1 stop=2 start=3 stop=4"], [(1, 2), (3, 4)], 0),
    (["start=1", "stop=2 start=3", "stop=4"], [(1, 2), (3, 4)], 0),
    (["start=8 stop=9", "start=1 stop=2"], [(1, 2), (8, 9)], 0),
    (["start=1 stop=5", "start=2 stop=3"], [(1, 5), (2, 3)], 0),
    (["start=1"], [(1, None)], 0),
    (["start=1 stop=1"], [(1, 1)], 0),
    (["stop=2"], [], 1),
    (["stop=2 start=1"], [(1, None)], 1),
    (["start=1", "start=2", "stop=3", "stop=4"], [(1, 3)], 2),
    (["start=5", "stop=4", "stop=6"], [(5, 6)], 1),
    (["start=@-999999:00:00 stop=2"], [], 2),
    (["start=1", "stop=@-999999:00:00"], [(1, None)], 1),
])
def test_markers_pair_in_order_of_entry(run, commands, expected, warnings):
    said = "".join(run.label("-n", "a", *markers(command)).stderr for command in commands)
    assert run.intervals() == {"a": expected}
    assert said.count("is ignored") == len(said.splitlines()) == warnings


def test_an_ignored_marker_still_stores_the_label_and_its_comments(run):
    run.label("-C", "one", "-t", "stop=1", "-n", "Load", "-C", "two words")
    run.label("-n", "LOAD", "-C", "three")
    assert run.listing() == "Load: 0 intervals  # one two words three\n"


def test_keys_pair_overlapping_intervals(run):
    for key, marker in [("x", "start=1"), ("X", "start=2"), ("x", "stop=3"), ("X", "stop=4")]:
        assert run.label("-n", "req", "-k", key, "-t", marker).stderr == ""
    run.label("-n", "req", "-k", "x", "-t", "start=5")
    assert "no start is open" in run.label("-n", "req", "-t", "stop=6").stderr
    assert run.intervals() == {"req": [(1, 3), (2, 4), (5, None)]}


def test_what_labels_select(box):
    run = Labelled(box, description="run 1s main")
    run.label("-n", "overlapping", "-k", "1", *markers("start=0.1 stop=0.3"))
    run.label("-n", "overlapping", "-k", "2", *markers("start=0.2 stop=0.4"))
    run.label("-n", "open", "-t", "start=0.75")
    box.run("hotspan", "label", "-o", run.name, "-n", "empty", "-C", "no intervals")
    samples = {name: box.report(run.name, "--include", name)["info"]["samples"]
               for name in ("OVERLAPPING", "open", "empty")}
    assert samples == {"OVERLAPPING": 300, "open": 250, "empty": 0}


def test_a_time_past_the_end_is_kept_with_a_warning(run):
    result = run.label("-n", "a", *markers("start=1 stop=4:00:00"))
    assert "04:00:00 is past the end of the experiment, at 03:00:00" in result.stderr
    assert run.intervals() == {"a": [(1, 14400)]}


def test_now_is_one_instant_for_the_whole_command(live):
    before = time.monotonic() - time_zero(live)
    result = live.label("-n", "a", *markers("start=@-0.000001 stop start=@ stop=@+1:30"))
    after = time.monotonic() - time_zero(live)
    (start, now), (again, later) = live.intervals()["a"]
    assert result.stderr == ""
    assert before <= now == again <= after
    assert (now - start, later - now) == pytest.approx((1e-6, 90), abs=1e-10)


def test_now_is_read_after_the_lock_is_won(box, live):
    live.label("-n", "a", "-C", "made")
    with open(live.path / "labels", "a") as journal:
        fcntl.lockf(journal, fcntl.LOCK_EX)
        writer = box.start("er_label", "-o", live.name, "-n", "a", "-t", "start")
        state = Path(f"/proc/{writer.pid}/stat")
        wait_for(lambda: "(er_label) S" in state.read_text(), "er_label to wait")
        released = time.monotonic() - time_zero(live)
    assert writer.wait() == 0
    assert live.intervals()["a"][0][0] >= released


def test_on_another_host_now_goes_by_the_wall_clock(live):
    metadata = live.path / "experiment"
    text = re.sub(r"boot_id .*", "boot_id another", metadata.read_text())
    metadata.write_text(re.sub(r"zero_wall_ns .*", f"zero_wall_ns {time.time_ns() - 10**12}", text))
    live.label("-n", "a", "-t", "start")
    assert 1000 <= live.intervals()["a"][0][0] <= time.time() - time_zero(live, "wall")


@pytest.mark.parametrize("arguments, cause", [
    ("-n a", "give -t start, -t stop or -C"),
    ("-t start", "-n NAME"),
    ("-n a -n b -t start", "-n: this option may be given only once"),
    ("-o test.er -n a -t start", "-o: this option may be given only once"),
    ("-n a-b -t start", "letters, digits and underscores"),
    ("-n é -t start", "letters, digits and underscores"),
    ("-n a -t start -t stop", "would both be now"),
    ("-n a -t stop -t start=1 -t start", "would both be now"),
    ("-n a -C kept -t start=1 -t stop=1:60", "seconds must be below 60"),
    ("-n a -t start=1:60:00", "minutes must be below 60"),
    ("-n a -t start=1:00:60", "seconds must be below 60"),
    ("-n a -t start=@-1:60", "seconds must be below 60"),
    ("-n a -t start=", "is not a time"),
    ("-n a -t start=1e3", "is not a time"),
    ("-n a -t start=-5", "write @-5"),
    ("-n a -t start=@5", "@+TIME or @-TIME"),
    ("-n a -t start=99999999999999999999", "too large"),
    ("-n a -t strat=1", 'did you mean "start"'),
    ("-n a -C two words", "needs quotes"),
    ("-n a -t", "a value must follow"),
    ("-n a --delete --list", "cannot go with"),
    ("-n a -t start -- true", "cannot go with a COMMAND"),
    ("-n a --", "a command to run must follow"),
    ("-n a --rename b.c", "letters, digits and underscores"),
    ("--lsit", "did you mean --list"),
])
def test_a_malformed_command_stores_nothing(run, arguments, cause):
    assert cause in run.label(*arguments.split(), status=2).stderr
    assert run.journal() == b""


def test_the_experiment_must_be_named_and_exist(box, run):
    assert "-o EXP" in box.run("er_label", "-n", "a", "-t", "start", status=2).stderr
    result = box.run("er_label", "-o", "tset.er", "-n", "a", "-t", "start", status=1)
    assert 'did you mean "test.er"' in result.stderr


def test_a_name_may_be_as_long_as_an_argument(run):
    name = "9_x" * 43000
    run.label("-n", name, "-t", "start=1")
    assert run.label("-n", name.upper(), "-t", "stop=2").stderr == ""
    assert run.intervals() == {name: [(1, 2)]}


def test_rename_and_delete(run):
    run.label("-n", "load", "-t", "start=1")
    run.label("-n", "idle", "-t", "start=2")
    assert "already a label" in run.label("-n", "load", "--rename", "IDLE", status=1).stderr
    assert 'did you mean "load"' in run.label("-n", "laod", "--delete", status=1).stderr
    run.label("-n", "LOAD", "--rename", "peak")
    run.label("-n", "idle", "--delete")
    assert run.label("-n", "peak", "-t", "stop=3").stderr == ""
    assert run.label("-n", "idle", "-t", "start=4").stderr == ""
    assert run.intervals() == {"peak": [(1, 3)], "idle": [(4, None)]}
    assert run.label("--list", "-n", "Idle").stdout == "idle: 1 interval\n  1  00:04  open\n"
    run.label("--list", "-n", "load", status=1)


def test_comments_and_keys_stay_text(run):
    odd = b"\x1b[2J\nlabel x\tdelete \\x41 \xff\xc2\x9b caf\xc3\xa9"
    shown = r"\x1b[2J\nlabel x\tdelete \x41 \xff\u009b café"
    run.label("-n", "a", "-C", odd, "-k", odd, "-t", "start=1")
    warning = run.label("-n", "a", "-k", odd, "-t", "start=2").stderr
    run.label("-n", "a", "-k", odd, "-t", "stop=3")
    assert run.listing() == f"a: 1 interval  # {shown}\n  1  00:01  00:03    2.00 s\n"
    assert f'with key "{shown}"' in warning
    assert re.fullmatch(rb"([ -~\t]+\n){3}", run.journal())


def test_a_command_is_labelled_for_as_long_as_it_runs(live):
    live.label("-n", "job", "-t", "start=0")
    result = live.label("-n", "job", "-C", "a", "-C", "b", "--", "sh", "-c", "cat; sleep 0.05",
                        input="passed through")
    after = time.monotonic() - time_zero(live)
    still_open, (start, stop) = live.intervals()["job"]
    assert (result.stdout, result.stderr, still_open) == ("passed through", "", (0, None))
    assert start + 0.05 <= stop <= after
    assert "# a b\n" in live.listing()


@pytest.mark.parametrize("command, status, stored", [
    (["sh", "-c", "exit 3"], 3, 1),
    (["sh", "-c", "kill -KILL $$"], 137, 1),
    (["no-such-command"], 127, 0),
    (["./live.er/experiment"], 126, 0),
])
def test_a_commands_status_is_returned(live, command, status, stored):
    live.label("-n", "job", "--", *command, status=status)
    assert len(live.intervals().get("job", [])) == stored


@pytest.mark.parametrize("exits, status", [(0, 1), (5, 5)])
def test_a_command_runs_even_if_it_cannot_be_labelled(box, exits, status):
    result = box.run("er_label", "-o", "none.er", "-n", "a", "--", "sh", "-c",
                     f"echo ran; exit {exits}", status=status)
    assert result.stdout == "ran\n"
    assert "no experiment none.er" in result.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_terminated_command_is_labelled(box, live, send):
    process = box.start("er_label", "-o", live.name, "-n", "job", "--", "sh", "-c",
                        "echo ready; exec sleep 100", stdout=subprocess.PIPE)
    process.stdout.readline()
    send(process.pid, signal.SIGTERM)
    process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert len(live.intervals()["job"]) == 1


def test_a_read_only_experiment_is_viewed_and_says_why_it_cannot_be_labelled(box, run):
    run.label("-n", "a", *markers("start=1 stop=2"))
    box.run("chmod", "-R", "a-w", run.name)
    result = run.label("-n", "a", "-t", "start=3", status=1)
    assert "test.er: it is read-only for you" in result.stderr
    assert run.intervals() == {"a": [(1, 2)]}
    assert [row["name"] for row in box.report(run.name, "--view", "labels")["rows"]] == ["a"]


def test_warnings_do_not_need_a_writable_index(box, run):
    run.label("-n", "a", "-t", "start=1")
    box.run("chmod", "a-w", run.name, f"{run.name}/labels.index")
    assert run.label("-n", "a", "-t", "stop=2").stderr == ""
    assert "no start is open" in run.label("-n", "a", "-t", "stop=3").stderr


def test_a_write_cut_short_stores_nothing(run):
    run.label("-n", "a", "-t", "start=1")
    limit = len(run.journal()) + 20
    result = run.label("-n", "a", "-t", "stop=2", status=1,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "ulimit -f" in result.stderr
    assert len(run.journal()) == limit
    assert run.label("-n", "a", "-t", "stop=3").stderr == ""
    assert run.intervals() == {"a": [(1, 3)]}
    assert run.label("--list").stderr == ""


@pytest.mark.privileged
def test_a_full_disk_stores_nothing_and_loses_nothing(box, run):
    if box.run("unshare", "--mount", "true", root=True, status=None).returncode:
        pytest.skip("namespaces cannot be made here")
    run.label("-n", "a", "-t", "start=1")
    script = f"""set -e; mkdir disk; mount -t tmpfs -o size=256k tmpfs disk; cd disk
                 cp -a ../{run.name} .
                 cat /dev/zero >filler 2>/dev/null || true
                 er_label -o {run.name} -n a -t stop=2 -C {"x" * 9000} || echo "status $?"
                 rm filler
                 er_label -o {run.name} -n a -t stop=3
                 cp {run.name}/labels ../{run.name}"""
    result = box.run("unshare", "--mount", "sh", "-c", script, root=True)
    assert result.stdout == "status 1\n"
    assert "is full; make room" in result.stderr and len(result.stderr.splitlines()) == 1
    assert run.intervals() == {"a": [(1, 3)]}
    assert run.label("--list").stderr == ""


def test_damage_is_owned_up_to(run):
    run.label("-n", "a", "-t", "start=1")
    run.label("-n", "b", "-t", "start=2")
    (run.path / "labels").write_bytes(run.journal().replace(b"start 1", b"start 7"))
    assert "damaged" in run.label("--list").stderr
    assert run.intervals() == {"b": [(2, None)]}


@pytest.mark.parametrize("link", [["ln", "-s"], ["ln"]], ids=["symbolic", "hard"])
@pytest.mark.parametrize("name, status", [("labels", 1), ("labels.index", 0)])
def test_nothing_is_written_through_a_link(box, run, link, name, status):
    other = box.write("other", "untouched")
    box.run(*link, other, run.path / name)
    result = run.label("-n", "a", "-t", "start=1", status=status)
    assert ("link" in result.stderr) == bool(status)
    assert other.read_text() == "untouched"


def test_a_fifo_in_place_of_the_journal_is_refused(box, run):
    box.run("mkfifo", run.path / "labels")
    assert "not a regular file" in run.label("--list", status=1).stderr
    assert "not a regular file" in run.label("-n", "a", "-C", "x", status=1).stderr


def test_a_journal_above_the_limit_is_refused(box, run):
    box.run("truncate", "-s", "2G", run.path / "labels")
    assert "1 GiB" in run.label("--list", status=1).stderr


@pytest.mark.parametrize("umask, mode", [(0o077, 0o600), (0o002, 0o664)])
def test_files_follow_the_umask(run, umask, mode):
    run.label("-n", "a", "-t", "start=1", umask=umask)
    assert [file.stat().st_mode & 0o777 for file in run.path.glob("labels*")] == [mode, mode]


@pytest.mark.privileged
def test_the_owner_can_go_on_after_root(run):
    run.label("-n", "a", "-t", "start=1", root=True)
    run.label("-n", "a", "-t", "stop=2")
    assert run.intervals() == {"a": [(1, 2)]}


def test_fifty_scripts_lose_no_marker_while_some_are_killed(box, live):
    script = """for n in 1 2 3; do
        er_label -o live.er -n req -k $0.$n -t start=$0.$n &&
        er_label -o live.er -n req -k $0.$n -t stop=$0.9 && echo $0.$n
    done"""
    writers = [box.start("sh", "-c", script, number, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
               for number in range(50)]
    for writer in writers[::-5]:
        os.killpg(writer.pid, signal.SIGKILL)
    outputs = [writer.communicate() for writer in writers]
    confirmed = {float(start) for out, _ in outputs for start in out.split()}
    stored = [start for start, stop in live.intervals()["req"] if stop]
    assert not any(b"er_label" in err for _, err in outputs)
    assert len(confirmed) >= 120
    assert confirmed <= set(stored) and len(stored) == len(set(stored))


@pytest.mark.unsanitized
def test_only_the_c_library_is_loaded(box):
    dynamic = box.run("readelf", "-d", box.prefix / "bin" / "er_label").stdout
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6"}


def test_the_manual_has_every_option_and_its_examples_work(box):
    manual = (SOURCE / "man" / "er_label.1").read_text()
    options = re.findall(r"^ +-(\w|-[\w-]+)", box.run("er_label", "--help").stdout, re.MULTILINE)
    assert len(options) > 10
    assert [option for option in options if f".It Fl {option}" not in manual] == []
    live = Labelled(box, LiveExperiment(box, name="test.1.er").name)
    for example in re.findall(r"^(?:\.Dl )?\$ (.*)", manual, re.MULTILINE):
        box.run("sh", "-c", example.replace("\\e", "\\"))
    labels = live.intervals()
    assert list(labels) == ["warmup", "load", "pause", "spike", "request", "query"]
    assert labels["request"] == [(1, 3), (2, 4)]
    assert labels["query"] == [(1.5, 1.52), (1.6, 1.95)]
