"""`hotspan record`: its command line, its exit statuses and the options that shape a recording."""

import os
import pty
import re
import signal
import subprocess
import time

import pytest

from support.library import manual_examples
from support.recording import (MS, Obedient, await_flush, both_samplers, cpu_ms, described, finish,
                               info, record, rows, start_recording, times_ms)
from support.sandbox import SOURCE, wait_for


@pytest.fixture(scope="module")
def behaviours(module_box):
    return module_box.compile("behaviours.c")


@pytest.fixture(scope="module")
def deny_perf(module_box):
    return module_box.compile("deny_perf.c")


def start_spinning(box, behaviours):
    return box.start(behaviours, "halves", 100_000_000)


def test_the_manual_names_every_option(box):
    manual = (SOURCE / "man" / "hotspan-record.1").read_text()
    usage = box.run("hotspan-collect", "--help").stdout
    options = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)", usage, re.MULTILINE))
    assert len(options) > 15
    assert {name for name in options if f"Fl -{name}" not in manual} == set()


@pytest.mark.parametrize("program", [["hotspan", "record"], ["hotspan-collect"]], ids=" ".join)
def test_help_and_errors_use_the_name_that_was_typed(box, program):
    name = " ".join(program)
    assert f"{name} -p 4312" in box.run(*program, "--help").stdout
    assert box.run(*program, status=2).stderr.startswith(f"{name}: nothing to record")


@pytest.mark.parametrize("arguments, status, message", [
    ("--pased true", 2, "did you mean --paused"),
    ("-F 0 true", 2, "out of range"),
    ("-F 1000000 true", 2, "25000"),
    ("-d 0 true", 2, "above zero"),
    ("-d soon true", 2, "soon"),
    ("--keep 1:75 true", 2, "--keep"),
    ("--max-size 12 true", 2, "4K"),
    ("--toggle-signal KILL true", 2, "USR1"),
    ("--sampler pref true", 2, "perf"),
    ("-p 1,x", 2, "-p: "),
    ("-p 1 true", 2, "choose one"),
    ("-p 1 --repeat 3", 2, "--repeat needs a command"),
    ("-o - --keep 5m true", 2, "--keep needs an experiment"),
    ("-p 2147483647", 1, "no such process"),
    ("-o absent/x.er true", 1, "absent/x.er"),
    ("no-such-command", 127, "no such command"),
    ("4312", 127, "did you mean -p 4312"),
    ("/etc/passwd", 126, "chmod +x"),
    ("/tmp", 126, "directory"),
])
def test_bad_input_is_explained_and_leaves_nothing(box, arguments, status, message):
    assert message in box.run("hotspan", "record", *arguments.split(), status=status).stderr
    assert list(box.path.iterdir()) == []


@both_samplers
@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -TERM $$", 143)])
def test_the_status_is_the_commands(box, sampler, script, status):
    record(box, "--sampler", sampler, "sh", "-c", script, status=status)
    assert info(box)["complete"]


def test_a_script_without_its_interpreter_is_not_found(box):
    box.write("script", "#!/no/such/interpreter\n").chmod(0o755)
    assert "interpreter" in record(box, "./script", status=127).stderr


def test_results_are_the_commands_and_the_summary_goes_to_standard_error(box):
    result = record(box, "cat", input="kept\n", experiment="two words.er")
    assert result.stdout == "kept\n"
    assert re.search(r"\d samples? in .*, 0 lost, \d truncated; .*B in two words.er", result.stderr)
    assert "hotspan view 'two words.er'" in result.stderr


def test_the_default_name_is_one_above_the_highest(box):
    box.write("test.7.er", "")
    box.run("hotspan", "record", "true")
    assert info(box, experiment="test.8.er")["complete"]


def test_an_experiment_is_replaced_only_by_force_and_only_for_a_command_that_exists(box):
    record(box, "echo", "older")
    assert "--force" in record(box, "touch", "ran", status=1).stderr
    record(box, "--force", "no-such-command", status=127)
    assert "echo older" in described(box) and not (box.path / "ran").exists()
    record(box, "--force", "echo", "newer")
    assert "echo newer" in described(box)


def test_the_command_can_label_its_own_experiment_at_once(box):
    record(box, "er_label", "-o", "x.er", "-n", "early", "-t", "start")
    assert [row["name"] for row in rows(box, "--view", "labels")] == ["early"]


@both_samplers
def test_what_is_recorded_can_be_read_while_the_recording_goes_on(box, behaviours, sampler):
    target = Obedient.recorded(box, behaviours, 100, "--sampler", sampler)
    target.work("first")
    wait_for(lambda: "first_work" in times_ms(box), "the samples")
    assert not info(box)["complete"]
    finish(target.process)
    assert info(box)["complete"]


@both_samplers
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_ends_an_attached_recording_and_the_target_runs_on(box, behaviours, sampler,
                                                                    number):
    target = Obedient.alone(box, behaviours, 150)
    target.work("first")
    collector = start_recording(box, "--sampler", sampler, "-p", target.process.pid)
    target.work("second")
    collector.send_signal(number)
    finish(collector)
    target.work("third")
    assert {"first_work", "second_work", "third_work"} & times_ms(box).keys() == {"second_work"}
    assert info(box)["complete"] and "obey 150" in described(box)


def test_an_attached_recording_ends_with_the_last_of_its_targets(box, behaviours):
    first, second = (Obedient.alone(box, behaviours, 60) for _ in range(2))
    collector = start_recording(box, "-p", f"{first.process.pid},{second.process.pid}")
    finish(first.process)
    second.work("second")
    finish(second.process)
    finish(collector)
    assert "second_work" in times_ms(box)


def test_a_command_runs_on_after_the_duration(box, behaviours):
    target = Obedient.recorded(box, behaviours, 30, "-d", "200ms")
    wait_for(lambda: info(box)["complete"], "the recording's end")
    target.work("first")
    assert "cpu_ns" in finish(target.process)[0]
    assert "first_work" not in times_ms(box) and info(box)["duration_ns"] >= 200 * MS


def test_nothing_is_recorded_during_the_delay_and_the_duration_follows_it(box, behaviours):
    spinner = start_spinning(box, behaviours)
    record(box, "--yes", "--delay", "0.2", "-d", "0.6", "-p", spinner.pid)
    spinner.kill()
    assert info(box, "-f", "time in ..0.2")["samples"] == 0
    assert info(box)["duration_ns"] >= 800 * MS and info(box)["samples"] > 0


@both_samplers
@pytest.mark.measures_time
def test_the_toggle_signal_resumes_and_pauses(box, behaviours, sampler):
    target = Obedient.recorded(box, behaviours, 60, "--sampler", sampler, "--paused",
                               "--toggle-signal", "USR1")
    for function in "first", "second":
        target.work(function)
        target.process.send_signal(signal.SIGUSR1)
        wait_for(lambda: not has_pending_signal(target.process.pid), "the signal to be taken")
        await_flush(box)
    target.work("third")
    finish(target.process)
    times = times_ms(box)
    assert {"first_work", "second_work", "third_work"} & times.keys() == {"second_work"}
    assert cpu_ms(box) == pytest.approx(60, abs=25)  # 120 ms more were paused


@pytest.mark.parametrize("options, awaited", [
    ("--paused", "hotspan_resume"), ("--paused --toggle-signal USR1", "the --toggle-signal"),
    ("--delay 10:00", "--delay")])
def test_the_summary_says_why_sampling_never_began(box, options, awaited):
    summary = record(box, *options.split(), "true").stderr
    assert re.search(f"still waiting for .*{awaited}", summary) and "-F" not in summary


def has_pending_signal(pid):
    with open(f"/proc/{pid}/status") as status:
        return any(line.startswith("ShdPnd") and int(line.split()[1], 16) for line in status)


def test_the_recording_stops_at_its_maximum_size(box):
    script = "while [ ! -e stop ]; do sleep 0.005; done"
    collector = start_recording(box, "--max-size", "8K", "sh", "-c", script)
    wait_for(lambda: info(box)["complete"], "the recording's end")
    box.write("stop", "")
    assert "--max-size" in finish(collector)[1]
    assert 2048 < sum(path.stat().st_size for path in box.path.glob("x.er/streams/*/*")) <= 8192


def test_each_repeat_is_an_interval_of_the_label_run(box):
    result = record(box, "--repeat", 5, "sh", "-c", "echo once; test -e ran || { >ran; exit 3; }",
                    status=3)
    assert result.stdout == "once\n" * 5 and "from 5 runs" in result.stderr
    (label,) = rows(box, "--view", "labels")
    times = [time for interval in label["intervals"]
             for time in (interval["start_ns"], interval["stop_ns"])]
    assert (label["name"], len(times)) == ("run", 10) and times == sorted(times)


def test_a_run_that_a_signal_ends_is_the_last(box):
    result = record(box, "--repeat", 5, "sh", "-c", "echo once; kill $$", status=143)
    assert result.stdout == "once\n"


def test_a_driver_learns_the_name_and_finds_the_output(box):
    reader, writer = os.pipe()
    result = box.run("hotspan-collect", "-q", "--store-output", "--ready-fd", writer, "sh", "-c",
                     "echo $$; cat; echo trouble >&2", input="unread", pass_fds=[writer])
    os.close(writer)
    with open(reader) as ready:
        pid, name = ready.read().split()
    assert (name, result.stdout, result.stderr) == ("test.1.er", "", "")
    assert (box.path / name / "output").read_text() == f"{pid}\ntrouble\n"


def test_a_stream_on_standard_output_moves_the_commands_output_aside(box, behaviours):
    result = box.run("hotspan", "record", "-o", "-", behaviours, "halves", 50000, binary=True)
    assert b"cpu_ns" in result.stderr and list(box.path.iterdir()) == []
    box.run("hotspan", "import", "-", "-o", "x.er", input=result.stdout, binary=True)
    assert {"first_work", "second_work"} <= times_ms(box).keys() and info(box)["complete"]


def test_a_stream_is_not_written_to_a_terminal(box):
    controller, terminal = pty.openpty()
    result = box.run("hotspan", "record", "-o", "-", "true", stdout=terminal, status=1)
    os.close(controller)
    os.close(terminal)
    assert "terminal" in result.stderr


def test_a_command_is_sampled_with_ptrace_where_perf_event_is_denied(box, behaviours, deny_perf):
    result = box.run(deny_perf, "hotspan", "record", "-o", "x.er", behaviours, "halves", 60000)
    assert "so sampling with ptrace" in result.stderr.splitlines()[0]
    assert (info(box)["sampler"], info(box)["period_ns"]) == ("ptrace", 10**9 // 199)
    assert "second_work" in times_ms(box)
    refused = box.run(deny_perf, "hotspan", "record", "--sampler", "perf", "touch", "ran", status=1)
    assert "--sampler ptrace" in refused.stderr and not (box.path / "ran").exists()


@pytest.mark.parametrize("answer, attached", [(None, False), (b"\n", False), (b"y\n", True)])
def test_attaching_with_ptrace_takes_a_yes(box, behaviours, deny_perf, answer, attached):
    target = Obedient.alone(box, behaviours, 1)
    controller, terminal = pty.openpty()
    os.write(controller, answer or b"")
    streams = {"stdin": terminal, "stderr": terminal} if answer else {}
    box.run(deny_perf, "hotspan", "record", "-d", "10ms", "-p", target.process.pid,
            status=0 if attached else 1, **streams)
    os.close(controller)
    os.close(terminal)
    assert [path.name for path in box.path.iterdir()] == (["test.1.er"] if attached else [])


@pytest.mark.parametrize("choice, own, system", [
    ("none", False, False), ("auto", True, False), ("all", True, True)])
def test_sampled_binaries_are_archived_as_chosen(box, behaviours, choice, own, system):
    record(box, "--archive", choice, behaviours, "halves", 40000)
    copies = [path.read_bytes() for path in box.path.glob("x.er/binaries/*")]
    assert (behaviours.read_bytes() in copies, len(copies) > own) == (own, system)


def test_an_archived_binary_keeps_its_names_after_a_rebuild(box):
    box.compile("behaviours.c", output="program")
    record(box, "./program", "halves", 40000)
    record(box, "--archive", "none", "./program", "halves", 40000, experiment="bare.er")
    box.compile("phases.c", output="program")
    assert {"first_work", "second_work"} <= times_ms(box).keys()
    names = {row["name"] for row in rows(box, experiment="bare.er") if row["object"] == "program"}
    assert names == {"[unknown in program]"}


def samples_in(box, *options):
    """By function. Their times would include estimates of kernel time, placed at other moments."""
    return {row["name"]: row["total_samples"] for row in rows(box, *options)}


def await_more(box, ms):
    """Returns once so much more has been recorded than all that has happened until now."""
    await_flush(box)
    until_ns = info(box)["duration_ns"] + ms * MS
    wait_for(lambda: info(box)["duration_ns"] > until_ns, f"{ms} ms more to be recorded")


# Kernel time is written up to 100 ms late, and a part of `--keep 500ms` lasts as long.
UNTIL_ANOTHER_PART_MS = 250


def test_keep_discards_the_old_and_spares_what_is_labelled(box, behaviours):
    def label(name, *arguments):
        box.run("er_label", "-o", "x.er", "-n", name, *arguments)

    target = Obedient.recorded(box, behaviours, 100, "--keep", "500ms")
    for name, function in ("early", "first"), ("regretted", "second"):
        label(name, "-t", "start")
        target.work(function)
        label(name, "-t", "stop")
        await_more(box, UNTIL_ANOTHER_PART_MS)
    label("open", "-t", "start")
    target.work("third")
    await_flush(box)
    before = samples_in(box)
    await_more(box, 700)  # so that all of it is older than the window
    label("regretted", "--delete")
    wait_for(lambda: "second_work" not in times_ms(box), "the unlabelled part to be discarded")
    finish(target.process)
    assert "second_work" in before and info(box)["complete"]
    assert samples_in(box, "--include", "early")["first_work"] == before["first_work"]
    assert samples_in(box, "--include", "open")["third_work"] == before["third_work"]


def test_keep_spares_a_command_that_er_label_is_still_running(box, behaviours):
    def start_command(name):
        command = box.start("er_label", "-o", "x.er", "-n", name, "--", "sh", "-c", "echo; cat",
                            **Obedient.PIPES)
        command.stdout.readline()
        return command

    target = Obedient.recorded(box, behaviours, 100, "--keep", "500ms")
    killed = start_command("killed")
    target.work("first")
    await_more(box, UNTIL_ANOTHER_PART_MS)
    lasting = start_command("lasting")
    target.work("second")
    await_flush(box)
    before = samples_in(box)
    await_more(box, 1000)  # so that all of it is older than the window
    assert samples_in(box)["first_work"] == before["first_work"]
    killed.kill()
    wait_for(lambda: "first_work" not in times_ms(box), "the hold to end with its process")
    for command in killed, lasting:
        command.communicate()
    finish(target.process)
    assert samples_in(box, "--include", "lasting")["second_work"] == before["second_work"]


@pytest.mark.extended
def test_keep_holds_the_size_level(box, behaviours):
    def parts():
        return len(list(box.path.glob("x.er/streams/*/*.blocks")))

    spinner = start_spinning(box, behaviours)
    collector = start_recording(box, "--keep", "500ms", "-d", "5s", "-p", spinner.pid,
                                stdout=subprocess.DEVNULL)
    most = 0
    while collector.poll() is None:
        most = max(most, parts())
        time.sleep(0.05)
    spinner.kill()
    finish(collector)
    # The window is 5 parts of 100 ms; the whole recording would be up to 50.
    assert 2 <= most <= 10
    assert info(box, "-f", "time in ..3")["samples"] == 0 < info(box)["samples"]


@pytest.mark.extended
@pytest.mark.perf_event
def test_the_manuals_examples_work(box):
    for example in manual_examples("hotspan-record.1"):
        box.run("sh", "-ec", example)
    assert info(box, experiment="sort.er")["complete"]
    for experiment, label in ("grep.er", "run"), ("live.er", "spike"):
        labels = rows(box, "--view", "labels", experiment=experiment)
        assert [row["name"] for row in labels] == [label]
