"""Whatever befalls the collector, the target runs on and what was recorded can be read."""

import os
import pty
import resource
import signal
import subprocess

import pytest

from support.recording import (Obedient, await_flush, both_samplers, cpu_ms, described, finish,
                               info, own_figure_ms, record, rows, start_recording, times_ms)
from support.sandbox import USER, wait_for

SUDO = {"SUDO_UID": str(USER.pw_uid), "SUDO_GID": str(USER.pw_gid),
        "SUDO_USER": USER.pw_name} if USER else {}


@pytest.fixture(scope="module")
def behaviours(module_box):
    return module_box.compile("behaviours.c")


def limited(*limits):
    """A preexec_fn that sets (resource, soft, hard) limits."""
    return lambda: [resource.setrlimit(which, (soft, hard)) for which, soft, hard in limits]


def needs_namespaces(box, *options):
    if box.run("unshare", *options, "true", root=True, status=None).returncode:
        pytest.skip("namespaces cannot be made here")


@both_samplers
def test_the_command_inherits_what_it_would_have_without_the_collector(box, sampler):
    def unusual_surroundings():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 1000))
        os.close(0)

    probes = [["grep", "-hE", "^Sig(Blk|Ign)|^Max|^NoNewPrivs", "/proc/self/status",
               "/proc/self/limits"], ["ls", "/proc/self/fd"], ["nice"]]
    for probe in probes:
        alone = box.run(*probe, preexec_fn=unusual_surroundings).stdout
        assert record(box, "--force", "--sampler", sampler, "--repeat", 2, *probe,
                      preexec_fn=unusual_surroundings).stdout == alone * 2


@both_samplers
def test_a_killed_collector_leaves_the_target_running_and_its_samples_readable(box, behaviours,
                                                                               sampler):
    target = Obedient.recorded(box, behaviours, 60, "--sampler", sampler)
    target.work("first")
    wait_for(lambda: "first_work" in times_ms(box), "the samples")
    target.process.kill()
    target.work("second")
    assert "cpu_ns" in finish(target.process, -signal.SIGKILL)[0]
    assert "first_work" in times_ms(box) and not info(box)["complete"]


@pytest.mark.perf_event
@pytest.mark.measures_time
def test_a_stopped_collector_holds_nothing_up_and_counts_what_it_lost(box, behaviours):
    target = Obedient.recorded(box, behaviours, 300)
    target.process.send_signal(signal.SIGSTOP)
    target.work("first")
    target.process.send_signal(signal.SIGCONT)
    await_flush(box)
    target.work("second")
    output, _ = finish(target.process)
    recorded = info(box)
    # A sample a millisecond, give or take what interrupts cost on a busy host.
    assert recorded["lost"] > 0
    assert recorded["lost"] + recorded["samples"] == pytest.approx(600, rel=0.2)
    assert cpu_ms(box) == pytest.approx(own_figure_ms(output), rel=0.2)
    assert times_ms(box).get("[kernel]", 0) < recorded["lost"] / 2


kernel_totals_losses = pytest.mark.skipif(int(os.uname().release.split(".")[0]) < 6,
                                          reason="needs Linux 6.0")


@pytest.mark.perf_event
@kernel_totals_losses
@pytest.mark.measures_time
def test_losses_that_no_later_sample_reports_are_counted(box, behaviours):
    target = Obedient.recorded(box, behaviours, 400)
    target.process.send_signal(signal.SIGSTOP)
    target.work("first")
    target.process.stdin.close()
    assert "cpu_ns" in target.process.stdout.readline()
    target.process.send_signal(signal.SIGCONT)
    assert target.process.wait() == 0
    recorded = info(box)
    assert recorded["lost"] > 0
    assert recorded["lost"] + recorded["samples"] == pytest.approx(400, rel=0.2)


@pytest.mark.perf_event
@kernel_totals_losses
def test_the_collector_is_not_blamed_for_losses_while_its_buffers_had_room(box, behaviours):
    box.preload(box.compile("missed_ticks.c", "-shared", "-fPIC"))
    # Too few samples to fill a buffer, however late the collector is.
    target = Obedient.recorded(box, behaviours, 200, "-F", 20)
    target.work("first")
    _, messages = finish(target.process)
    assert "ticks missed" in messages
    assert info(box)["lost"] == 0


@pytest.mark.perf_event
@pytest.mark.measures_time
def test_recording_goes_on_after_switches_and_mappings_were_lost(box, behaviours):
    script = f"read go; {behaviours} ping_pong 20000 >/dev/null; exec {behaviours} obey 80"
    collector = start_recording(box, "sh", "-c", script, **Obedient.PIPES)
    wait_for(lambda: rows(box, "--view", "threads"), "the shell")
    collector.send_signal(signal.SIGSTOP)
    print(file=collector.stdin, flush=True)
    target = Obedient(collector)
    collector.send_signal(signal.SIGCONT)
    await_flush(box)
    target.work("third")
    finish(collector)
    assert times_ms(box)["third_work"] == pytest.approx(80, rel=0.2)


def test_a_hangup_ends_the_recording_and_not_the_command(box, behaviours):
    target = Obedient.recorded(box, behaviours, 1)
    target.process.send_signal(signal.SIGHUP)
    wait_for(lambda: info(box)["complete"], "the recording's end")
    target.work("first")
    finish(target.process)


@both_samplers
def test_ctrl_c_reaches_the_command_once(box, sampler):
    box.write("counter.py", "import signal, sys\n"
                            "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
                            "print('ready', flush=True)\n"
                            "signal.sigwait([signal.SIGINT])\n"
                            "sys.exit(9 if signal.sigtimedwait([signal.SIGINT], 0.2) else 5)\n")
    controller, terminal = pty.openpty()
    collector = start_recording(
        box, "--sampler", sampler, "/usr/bin/python3", "-S", "counter.py", stdin=terminal,
        stdout=subprocess.PIPE, prefix=["setsid", "--ctty"], start_new_session=False)
    assert collector.stdout.readline() == "ready\n"
    os.write(controller, b"\x03")
    finish(collector, 5)
    os.close(controller)
    os.close(terminal)
    assert info(box)["complete"]


def test_a_request_to_end_is_passed_on_to_the_command(box, behaviours):
    target = Obedient.recorded(box, behaviours, 1)
    target.process.terminate()
    assert target.process.wait(60) == 128 + signal.SIGTERM
    assert info(box)["complete"]


def outlast_the_recording(box, collector, cause):
    """The command makes data until the collector complains, and then ends well."""
    assert any(cause in line and "the recording ends here" in line for line in collector.stderr)
    box.write("stop", "")
    assert finish(collector, 1)[0] in ("survived\n", None)


BUSY_SCRIPT = "while [ ! -e stop ]; do /bin/true; done; echo survived"


@both_samplers
def test_a_file_size_limit_ends_the_recording_alone(box, sampler):
    collector = start_recording(box, "--sampler", sampler, "sh", "-c", BUSY_SCRIPT,
                                stdout=subprocess.PIPE,
                                preexec_fn=limited((resource.RLIMIT_FSIZE, 2048, 2048)))
    outlast_the_recording(box, collector, "too large")
    assert not info(box)["complete"]


@pytest.mark.privileged
def test_a_full_disk_ends_the_recording_alone(box):
    needs_namespaces(box, "--mount")
    script = f"""mkdir disk && mount -t tmpfs -o size=64k tmpfs disk || exit 99
                 hotspan record -o disk/x.er sh -c '{BUSY_SCRIPT}'; status=$?
                 cp -r disk/x.er .; exit $status"""
    collector = box.start("unshare", "--mount", "sh", "-c", script, root=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    outlast_the_recording(box, collector, "No space left")
    assert rows(box, "--view", "threads") and not info(box)["complete"]


def test_a_closed_pipe_ends_the_recording_alone(box):
    reader, writer = os.pipe()
    collector = box.start("hotspan", "record", "-o", "-", "sh", "-c", BUSY_SCRIPT + " >survived",
                          text=True, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert os.read(reader, 1)
    os.close(reader)
    outlast_the_recording(box, collector, "Broken pipe")
    assert (box.path / "survived").exists()


def test_a_closed_standard_error_does_no_harm(box):
    reader, writer = os.pipe()
    os.close(reader)
    record(box, "true", stderr=writer)
    os.close(writer)
    assert info(box)["complete"]


def test_an_experiment_holds_no_environment_and_follows_the_umask(box, behaviours):
    secret = "7f3a9c1e5b2d4f60a8"
    record(box, behaviours, "halves", 30000, env={"TOKEN": secret}, umask=0o027)
    paths = [box.path / "x.er", *box.path.glob("x.er/**/*")]
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o750, 0o640}
    assert secret not in described(box)
    assert not any(secret.encode() in path.read_bytes() for path in paths if path.is_file())


@pytest.mark.perf_event
def test_little_locked_memory_degrades_with_a_notice(box, behaviours):
    result = record(box, behaviours, "halves", 50000,
                    preexec_fn=limited((resource.RLIMIT_MEMLOCK, 0, 0)))
    assert "ulimit -l" in result.stderr
    assert {"first_work", "second_work"} <= times_ms(box).keys()


@pytest.mark.perf_event
def test_few_descriptors_degrade_with_a_notice(box, behaviours):
    target = box.start(behaviours, "churn", 100, 60, text=True, **Obedient.PIPES)
    assert target.stdout.readline() == "ready\n"
    few = 50 + 10 * os.cpu_count()
    collector = start_recording(box, "-p", target.pid,
                                preexec_fn=limited((resource.RLIMIT_NOFILE, 32, few)))
    finish(target)
    assert "ulimit -n" in finish(collector)[1] and "ulimit -n" in described(box)
    assert "third_work" in times_ms(box)


@pytest.mark.privileged
def test_another_users_process_is_refused_with_the_remedy(box):
    theirs = box.start("sleep", "100", root=True)
    message = record(box, "--yes", "-p", theirs.pid, status=1).stderr
    assert "root" in message and "sudo" in message and list(box.path.iterdir()) == []


@pytest.mark.privileged
@pytest.mark.perf_event
def test_a_process_that_perf_event_drops_is_counted_as_missed(box, behaviours):
    unreadable = box.path / "unreadable"
    unreadable.write_bytes(behaviours.read_bytes())
    unreadable.chmod(0o711)
    collector = start_recording(box, "sh", "-c", "./unreadable obey 1; true", **Obedient.PIPES)
    assert "unreadable program" in collector.stderr.readline()
    assert "1 of the processes missed" in finish(collector)[1]


@pytest.mark.privileged
@pytest.mark.parametrize("place", ["x.er", "roots/x.er"])
def test_under_sudo_the_experiment_is_the_invoking_users(box, behaviours, place):
    (box.path / "roots").mkdir()
    record(box, "--repeat", 2, "--store-output", behaviours, "halves", 20000, experiment=place,
           root=True, env=SUDO)
    paths = [box.path / place, *box.path.glob(f"{place}/**/*")]
    assert {"labels", "binaries", "output"} <= {path.name for path in paths}
    assert {(path.stat().st_uid, path.stat().st_gid) for path in paths} == \
        {(USER.pw_uid, USER.pw_gid)}
    box.run("er_label", "-o", place, "-n", "mine", "-t", "start=0")


@pytest.mark.privileged
@pytest.mark.parametrize("env", [{}, SUDO], ids=["root", "sudo"])
def test_root_follows_no_link_planted_in_the_output_path(box, env):
    (box.path / "roots").mkdir()
    for link in "way", "x.er":
        box.run("ln", "-s", "roots", link)
    record(box, "true", experiment="way/x.er", root=True, env=env, status=1)
    record(box, "--force", "true", root=True, env=env, status=1)
    assert list((box.path / "roots").iterdir()) == []


@pytest.mark.privileged
def test_root_follows_no_link_planted_in_the_experiment(box, behaviours):
    (box.path / "roots").mkdir()
    target = Obedient.recorded(box, behaviours, 40, "--repeat", 1, root=True, env=SUDO)
    box.run("sh", "-c", "rm -rf x.er/binaries; ln -sT ../roots x.er/binaries; "
                        "ln -s ../roots/labels x.er/labels", status=None)
    target.work("first")
    finish(target.process)
    assert list((box.path / "roots").iterdir()) == []


@both_samplers
@pytest.mark.privileged
def test_a_target_in_other_namespaces_is_recorded_from_outside(box, behaviours, sampler):
    namespaces = ["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    needs_namespaces(box, *namespaces)
    script = f"""mkdir inside && mount -t tmpfs tmpfs inside && cp {behaviours} inside/program &&
                 exec inside/program obey 80"""
    outer = box.start("unshare", *namespaces, "sh", "-c", script, root=True, text=True,
                      **Obedient.PIPES)
    target = Obedient(outer)
    collector = start_recording(box, "--sampler", sampler, "-p", outer.pid, root=True, env=SUDO)
    target.work("second")
    finish(outer)
    finish(collector)
    assert not (box.path / "inside/program").exists()
    assert {"second_work", "main", "_start"} <= times_ms(box).keys()


@pytest.mark.privileged
@pytest.mark.perf_event
def test_a_collector_in_a_time_namespace_times_its_samples_rightly(box, behaviours):
    namespace = ["--time", "--fork", "--monotonic", "5000"]
    needs_namespaces(box, *namespace)
    box.run("unshare", *namespace, "hotspan", "record", "-o", "x.er", behaviours, "halves", 40000,
            root=True)
    assert "second_work" in times_ms(box, "-f", "time in 0.04..600")
