"""Runs the cmocka programs of tests/unit as the sandbox's user, one test for each."""

import json
import shutil
from pathlib import Path

import pytest

from support.sandbox import BUILD

PROGRAMS = sorted(test["cmd"][0] for test in
                  json.loads((BUILD / "meson-info" / "intro-tests.json").read_text()))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: Path(program).name)
def test_unit(box, program):
    copy = shutil.copy(program, box.path)
    result = box.run(copy, status=None, timeout=280)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ]" in result.stderr
