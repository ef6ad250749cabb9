"""The `guest` fixture. A machine is booted when a test first asks for it, and then kept."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from guests.guest import Guest
from guests.machine import Machine
from support.sandbox import SOURCE


def cross_built(architecture):
    """The folder with our programs for another architecture than this machine's."""
    build = SOURCE / f"build-{architecture}"
    build.mkdir(exist_ok=True)
    subprocess.run(["flock", build, "sh", "-ec", f"""
        [ -f build.ninja ] || ../packaging/cross_setup.sh {architecture} . -Dtests=disabled \\
            -Doptimization=1 -Dwerror=true --prefix=/
        meson install --quiet --destdir stage"""], cwd=build, check=True)
    return build / "stage" / "bin"


@pytest.fixture(scope="session")
def machine_of(prefix):
    folder, machines = Path(tempfile.mkdtemp(prefix="hotspan-guests-")), {}
    folder.chmod(0o755)

    def running(model):
        if model in machines and not machines[model].answering:
            machines.pop(model).close()
        if model not in machines:
            programs = prefix / "bin" if model.native else cross_built(model.architecture)
            shutil.rmtree(folder / str(model), ignore_errors=True)
            machines[model] = Machine(model, programs, folder / str(model))
        return machines[model]

    yield running
    for machine in machines.values():
        machine.close()
    shutil.rmtree(folder)


@pytest.fixture
def guest(request, machine_of, box):
    """Takes its model from the test's `@on(...)`."""
    made = Guest(machine_of(request.param), box)
    yield made
    made.close()
