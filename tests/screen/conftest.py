"""Fixtures that put the analyzer on a terminal."""

import pytest

from experiments import SERVER
from support.synthetic import synthesize
from support.terminal import Terminal


@pytest.fixture
def terminal(box):
    """Starts shell commands on terminals of their own."""
    started = []

    def start(command, **options):
        started.append(Terminal(box, command, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def view(box, terminal):
    """Opens `hotspan view` on a described experiment, and checks afterwards that it quits well."""
    opened = []

    def open_view(description=SERVER, arguments="test.er", **options):
        if description:
            synthesize(box, description)
        opened.append(terminal(f"hotspan view {arguments}", **options))
        opened[-1].wait("? help")
        return opened[-1]

    yield open_view
    for screen in opened:
        screen.press("Q")
        assert screen.wait_for_exit() == 0, screen.text()
