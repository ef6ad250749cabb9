"""Turns what `tmux capture-pane -e` prints into a picture."""

import re
import unicodedata
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from typing import Iterator

CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 14
BASIC = ["#000000", "#cd3131", "#0d9c5f", "#b5a000", "#2472c8", "#bc3fbc", "#11a8cd", "#d0d0d0"]
# Block and line glyphs are drawn as shapes, which join up whatever the font: each is left, top,
# width and height, as parts of a cell.
SHAPES = {
    **{chr(0x2580 + n): (0.0, 1 - n / 8, 1.0, n / 8) for n in range(1, 9)},
    **{chr(0x2590 - n): (0.0, 0.0, n / 8, 1.0) for n in range(1, 8)},
    "━": (0.0, 0.4, 1.0, 0.2),
    "╸": (0.0, 0.4, 0.5, 0.2),
    "─": (0.0, 0.47, 1.0, 0.06),
    "│": (0.42, 0.0, 0.16, 1.0),
}


@dataclass(frozen=True)
class Theme:
    foreground: str
    background: str


DARK = Theme("#d8dae0", "#16181d")
LIGHT = Theme("#1c1e22", "#ffffff")


@dataclass(frozen=True)
class Style:
    foreground: str | None = None
    background: str | None = None
    flags: frozenset[int] = frozenset()  # SGR numbers: 1 bold, 2 dim, 4 underline, 7 reverse


@dataclass(frozen=True)
class Cell:
    column: int
    row: int
    text: str
    width: int
    style: Style


def colour(number: int) -> str:
    if number < 16:
        return BASIC[number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    steps = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    return "#" + "".join(f"{55 + 40 * step if step else 0:02x}" for step in steps)


def restyle(style: Style, parameters: str) -> Style:
    numbers = iter(int(number or 0) for number in parameters.split(";"))
    for number in numbers:
        if number == 0:
            style = Style()
        elif number < 10:
            style = replace(style, flags=style.flags | {number})
        elif 30 <= number < 50:
            digit = number % 10
            chosen = (None if digit == 9 else
                      colour((next(numbers), next(numbers))[1] if digit == 8 else digit))
            style = (replace(style, foreground=chosen) if number < 40 else
                     replace(style, background=chosen))
    return style


def cells(capture: str) -> Iterator[Cell]:
    style, column, row = Style(), 0, 0
    for match in re.finditer(r"\x1b\[([\d;]*)m|(.)", capture, re.DOTALL):
        if match[2] is None:
            style = restyle(style, match[1])
        elif match[2] == "\n":
            column, row = 0, row + 1
        elif not unicodedata.combining(match[2]):
            width = 2 if unicodedata.east_asian_width(match[2]) in "WF" else 1
            yield Cell(column, row, match[2], width, style)
            column += width


def rectangle(left: float, top: float, width: float, height: float, paint: str) -> str:
    return (f'<rect x="{left * CELL_WIDTH:g}" y="{top * CELL_HEIGHT:g}" '
            f'width="{width * CELL_WIDTH:g}" height="{height * CELL_HEIGHT:g}" {paint}/>')


def draw_run(run: list[Cell], theme: Theme) -> Iterator[str]:
    """Neighbouring cells of one style, which are all text or all one shape."""
    first, style = run[0], run[0].style
    ink, paper = style.foreground or theme.foreground, style.background
    if 7 in style.flags:
        ink, paper = paper or theme.background, ink
    paint = f'fill="{ink}"' + (' opacity=".5"' if 2 in style.flags else "")
    span = sum(cell.width for cell in run)
    if paper:
        yield rectangle(first.column, first.row, span, 1, f'fill="{paper}"')
    if 4 in style.flags:
        yield rectangle(first.column, first.row + 0.93, span, 0.06, paint)
    if first.text in SHAPES:
        left, top, width, height = SHAPES[first.text]
        for cell in run[:1] if width == 1 else run:
            yield rectangle(cell.column + left, cell.row + top, span if width == 1 else width,
                            height, paint)
        return
    paint += ' font-weight="bold"' if 1 in style.flags else ""
    for blank, group in groupby(run, lambda cell: cell.text == " "):
        word = list(group)
        if not blank:
            yield (f'<text x="{word[0].column * CELL_WIDTH}" y="{first.row * CELL_HEIGHT + 14}" '
                   f'textLength="{sum(cell.width for cell in word) * CELL_WIDTH}" {paint}>'
                   f'{escape("".join(cell.text for cell in word))}</text>')


def to_svg(capture: str, columns: int, rows: int, theme: Theme = DARK) -> str:
    width, height = columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN
    runs = groupby(cells(capture),
                   lambda cell: (cell.row, cell.style, cell.text in SHAPES and cell.text))
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-size="15" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
        f'<rect width="100%" height="100%" rx="8" fill="{theme.background}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" shape-rendering="crispEdges">',
        *(element for _, run in runs for element in draw_run(list(run), theme)),
        "</g>\n</svg>\n"])
