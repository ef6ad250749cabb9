"""Where binaries and debug files are found, which are refused, and what the user is told."""

import os
import re
import signal
import socket
import subprocess
import urllib.request

import pytest

from support.sandbox import wait_for
from support.symbol_cases import (C_CHAIN, assert_chain, build_id, record, sampled_stacks,
                                  split_off_debug_file, symbol_extent)


def advice(box, experiment, **environment):
    result = box.run("hotspan", "report", experiment, "--view", "info", "--format", "json",
                     env=environment)
    return result.stdout


def assert_nameless(box, experiment, **options):
    names = {name for stack in sampled_stacks(box, experiment, **options) for name in stack}
    assert any(re.fullmatch(r"chain\+0x\w+|\[unknown in chain]", name) for name in names)
    assert not names & set(C_CHAIN)


@pytest.mark.parametrize("identity", ["sha1", "none"])
@pytest.mark.parametrize("place", ["names.dbg", ".debug/names.dbg"])
def test_debug_file_by_link(box, place, identity):
    program = box.compile("symbols/chain.c", f"-Wl,--build-id={identity}")
    split_off_debug_file(box, program, place, link=True)
    assert_chain(box, record(box, program), C_CHAIN)


def test_debug_file_by_build_id_in_a_named_folder(box):
    program = box.compile("symbols/chain.c")
    identity = build_id(box, program)
    split_off_debug_file(box, program, f"store/.build-id/{identity[:2]}/{identity[2:]}.debug")
    experiment = record(box, program)
    assert_nameless(box, experiment)
    assert f"{program} is stripped" in advice(box, experiment)
    assert "HOTSPAN_DEBUG_PATH" in advice(box, experiment)
    assert_chain(box, experiment, C_CHAIN, env={"HOTSPAN_DEBUG_PATH": "/nowhere::store"})


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debug_file_of_another_build_is_refused(box, identity):
    program = box.compile("symbols/chain.c", f"-Wl,--build-id={identity}")
    split_off_debug_file(box, program, "names.dbg", link=True)
    box.compile("symbols/chain.c", "-O1", f"-Wl,--build-id={identity}", output="names.dbg")
    experiment = record(box, program)
    assert_nameless(box, experiment)
    assert "names.dbg belongs to another build" in advice(box, experiment)


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_rebuilt_binary_is_refused_and_a_kept_copy_is_found(box, identity):
    program = box.compile("symbols/chain.c", f"-Wl,--build-id={identity}")
    experiment = record(box, program)
    box.run("mkdir", "kept")
    box.run("cp", "-p", program, "kept")
    box.compile("symbols/chain.c", "-O1", f"-Wl,--build-id={identity}")
    assert_nameless(box, experiment)
    assert f"{program} has changed since it was recorded" in advice(box, experiment)
    assert_chain(box, experiment, C_CHAIN, env={"HOTSPAN_DEBUG_PATH": "kept"})


@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_archived_copy_outlives_the_binary(box, identity):
    program = box.compile("symbols/chain.c", f"-Wl,--build-id={identity}")
    experiment = record(box, program, archive="auto")
    program.unlink()
    assert_chain(box, experiment, C_CHAIN)


def test_a_fifo_in_place_of_the_binary_is_not_waited_for(box):
    program = box.compile("symbols/chain.c")
    experiment = record(box, program)
    program.unlink()
    os.mkfifo(program)
    assert f"{program} is not an ELF file" in advice(box, experiment)


def test_split_unit_must_match_and_may_have_moved(box):
    program = box.compile("symbols/chain.c", "-gsplit-dwarf")
    experiment = record(box, program)
    [split] = box.path.glob("*.dwo")
    box.run("mkdir", "moved")
    box.run("mv", split, "moved")
    box.compile("symbols/chain.c", "-gsplit-dwarf", "-O0", "-c", output=f"{split.stem}.o")
    assert split.exists()
    assert_chain(box, experiment, ["main", "outer", "inner"])
    assert f"{split}, which is missing or belongs to another build" in advice(box, experiment)
    assert_chain(box, experiment, C_CHAIN, env={"HOTSPAN_DEBUG_PATH": "moved"})


def serve(box, folder, *wanted):
    """Starts debuginfod on loopback and returns its address and process once it has the files."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    shim = box.compile("symbols/loopback_only.c", "-shared", "-fPIC", output="loopback_only.so")
    server = box.start("debuginfod", "-F", "-d", ":memory:", "-p", port, "-c", "1", folder,
                       env={"LD_PRELOAD": str(shim)})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has_all():
        try:
            return all(opener.open(f"{url}/buildid/{what}").read() for what in wanted)
        except OSError:
            return False

    wait_for(has_all, "debuginfod to index the files")
    return url, server


@pytest.mark.extended
def test_debuginfod_supplies_debug_file_shared_file_and_binary(box):
    program = box.compile("symbols/chain.c")
    identity = build_id(box, program)
    split_off_debug_file(box, program, "served/chain.debug")
    box.run("cp", "served/chain.debug", "twin")
    box.run("dwz", "-m", "served/shared", "-M", "/gone/shared", "served/chain.debug", "twin")
    experiment = record(box, program)
    box.run("mv", program, "served")
    url, _ = serve(box, "served", f"{identity}/debuginfo", f"{identity}/executable",
                   f"{build_id(box, 'served/shared')}/debuginfo")
    assert_nameless(box, experiment)
    assert_chain(box, experiment, C_CHAIN, env={"DEBUGINFOD_URLS": url})
    assert box.report(experiment, "--view", "asm", "--function", "inner",
                      env={"DEBUGINFOD_URLS": url})["rows"]


@pytest.fixture
def stalled(box):
    """A stripped program, and a server that has its debug file but has been stopped."""
    program = box.compile("symbols/chain.c")
    address = symbol_extent(box, program, "main").start
    split_off_debug_file(box, program, "served/chain.debug")
    url, server = serve(box, "served", f"{build_id(box, program)}/debuginfo")
    server.send_signal(signal.SIGSTOP)
    return program, address, url, server


@pytest.mark.extended
def test_a_server_that_does_not_answer_is_given_up(box, stalled):
    program, _, url, _ = stalled
    assert "debuginfod: out of time; raise HOTSPAN_FETCH_TIMEOUT" in advice(
        box, record(box, program), DEBUGINFOD_URLS=url, HOTSPAN_FETCH_TIMEOUT="0.2")


@pytest.mark.extended
def test_a_background_download_holds_up_no_lookup(box, stalled):
    program, address, url, server = stalled
    tool = box.start("symbolize", "--background", program, env={"DEBUGINFOD_URLS": url},
                     stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    print(hex(address), file=tool.stdin, flush=True)
    assert tool.stdout.readline() + tool.stdout.readline() == f"chain+{address:#x}\t\t\t0\n\n"
    server.send_signal(signal.SIGCONT)
    assert tool.communicate(f"wait\n{address:x}\n")[0].startswith("main\t")


@pytest.mark.unsanitized
def test_heavy_libraries_are_not_loaded_until_they_are_needed(box):
    experiment = record(box, box.compile("symbols/chain.c", "-s"))
    loaded = box.run("hotspan", "report", experiment, env={"LD_DEBUG": "files"}).stderr
    assert "libdwarf" in loaded
    assert "libdebuginfod" not in loaded and "libLLVM" not in loaded


@pytest.mark.extended
def test_the_symbol_server_is_asked_only_when_the_user_says_so(box):
    program = box.compile("symbols/chain.c")
    split_off_debug_file(box, program, "served/chain.debug")
    experiment = record(box, program)
    url, _ = serve(box, "served", f"{build_id(box, program)}/debuginfo")
    env = {"HOTSPAN_SYMBOL_SERVER": url}
    unasked = box.run("hotspan", "report", experiment, env=env).stdout
    assert "chain+0x" in unasked and not (box.path / ".cache").exists()
    before, after = box.run("hotspan", "shell", experiment, env=env,
                            input="functions\nfetch\nfunctions").stdout.split(experiment)[1:]
    assert "inner" not in before and "inner" in after
    box.run("rm", "-r", ".cache")
    assert "inner" in box.run("hotspan", "report", experiment, "--fetch-symbols", env=env).stdout
