"""The library's scenarios, with the library itself built under ThreadSanitizer."""

import os
import subprocess

import pytest

from support.library import hotspan_flags
from support.sandbox import SOURCE, Sandbox

pytestmark = [pytest.mark.extended, pytest.mark.unsanitized]

# ThreadSanitizer cannot cope with the most random of address layouts.
PLAIN_LAYOUT = ["setarch", "--addr-no-randomize"]


@pytest.fixture(scope="module")
def sanitized_box(module_box):
    """A sandbox whose library and collector are instrumented; a race gives exit status 66."""
    if module_box.run(*PLAIN_LAYOUT, "true", status=None).returncode:
        pytest.skip("address randomization cannot be turned off here")
    build, prefix = module_box.path / "build", module_box.path / "usr"
    subprocess.run(["meson", "setup", build, SOURCE, "-Db_sanitize=thread", "-Doptimization=1",
                    "-Danalyzer=false", "-Dmpi=disabled", "--prefix", prefix],
                   check=True, env={**os.environ, "CC": "gcc"})
    subprocess.run(["meson", "install", "-C", build], check=True)
    (module_box.path / "work").mkdir()
    box = Sandbox(module_box.path / "work", prefix)
    box.env["TSAN_OPTIONS"] = "halt_on_error=1 atexit_sleep_ms=0"
    yield box
    box.close()


@pytest.mark.parametrize("workload, runs", [
    ("timer_scenarios", ["known", "threads", "children", "signals", "pausing"]),
    ("random_calls", ["valid 1", "invalid 1"]),
    ("pstat_scenarios", ["print_all", "statuses"]),
    ("monitor_scenarios", ["whole", "widths", "refusals"]),
    ("pmc_scenarios", ["log_and_close", "log_and_exit", "misuse", "full_disk", "vanished_reader"]),
])
def test_no_race_is_found(sanitized_box, workload, runs):
    box = sanitized_box
    program = box.compile(f"library/{workload}.c", *hotspan_flags(box))
    assert "__tsan_func_entry" in box.run("nm", "-D", program).stdout
    for arguments in runs:
        box.run(*PLAIN_LAYOUT, "hotspan-collect", "--force", "-o", "t.er", "--", program,
                *arguments.split(), binary=True)
