"""The `guest` fixture. A machine is booted when a test first asks for it, and then kept."""

import shutil
import tempfile
from pathlib import Path

import pytest

from guests.guest import Guest
from guests.machine import Machine, unpacked_archive


@pytest.fixture(scope="session")
def machine_of(prefix):
    folder, machines = Path(tempfile.mkdtemp(prefix="hotspan-guests-")), {}
    folder.chmod(0o755)

    def running(model):
        if model in machines and not machines[model].answering:
            machines.pop(model).close()
        if model not in machines:
            own = folder / str(model)
            shutil.rmtree(own, ignore_errors=True)
            installed = (prefix if model.native else
                         unpacked_archive(model.architecture, own / "usr"))
            machines[model] = Machine(model, installed / "bin", own)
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
