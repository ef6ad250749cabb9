"""An experiment to run er_label on, and its labels as `er_label --list` shows them."""

import re
from decimal import Decimal

from support.synthetic import synthesize


def seconds(shown):
    """`01:15:20.5` as a number, or None for `open`."""
    if shown == "open":
        return None
    total = Decimal(0)
    for field in shown.split(":"):
        total = total * 60 + Decimal(field)
    return float(total)


class Labelled:
    """By default a finished experiment of three hours that began on 2026-01-01 at 00:00 UTC."""

    def __init__(self, box, name=None, description="finish 3:00:00"):
        self.box = box
        self.name = name or synthesize(box, description)
        self.path = box.path / self.name

    def label(self, *arguments, **options):
        return self.box.run("er_label", "-o", self.name, *arguments, **options)

    def listing(self):
        return self.label("--list").stdout

    def intervals(self):
        """{name: [(start, stop), ...]} in seconds."""
        labels = {}
        for line in self.listing().splitlines():
            if heading := re.match(r"(\w+): ", line):
                intervals = labels[heading[1]] = []
            else:
                intervals.append(tuple(seconds(time) for time in line.split()[1:3]))
        return labels

    def journal(self):
        journal = self.path / "labels"
        return journal.read_bytes() if journal.exists() else b""
