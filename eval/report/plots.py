"""Where a plot's marks and ticks go in its SVG."""

from itertools import cycle
from math import ceil, floor, log10
from typing import NamedTuple

from nca.eval.report.records import Plot

WIDTH, HEIGHT = 480, 300
LEFT, RIGHT, TOP, BOTTOM = 56, 452, 14, 256
Y_STEPS = 4
MOST_X_TICKS = 7
# The first four are told apart with any colour vision, on a light page or a dark one.
COLOURS = (
    *("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#8a63d2", "#999933", "#a0522d", "#888888", "#e6194b"),
)


class Line(NamedTuple):
    name: str
    colour: str
    marks: list[tuple[float, float, str]]


class Layout(NamedTuple):
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line]
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT
    right: int = RIGHT
    top: int = TOP
    bottom: int = BOTTOM


def laid_out(plot: Plot) -> Layout:
    points = [point for series in plot.series.values() for point in series] or [(1, 0)]
    xs = _round_numbers_around([max(1, x) for x, _ in points])
    highest = max(0.2, ceil(5 * max(y for _, y in points)) / 5)
    ys = [highest * step / Y_STEPS for step in range(Y_STEPS + 1)]

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * log10(max(1, x) / xs[0]) / log10(xs[-1] / xs[0]), 1)

    def up(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * y / highest, 1)

    lines = [
        Line(name, colour, [(across(x), up(y), f"{y:.3f} at {x:,.0f}") for x, y in series])
        for (name, series), colour in zip(plot.series.items(), cycle(COLOURS))
    ]
    x_ticks = [(across(x), f"{x:,}") for x in xs[:: ceil(len(xs) / MOST_X_TICKS)]]
    return Layout(x_ticks, [(up(y), f"{y:.2f}") for y in ys], lines)


def _round_numbers_around(values: list[float]) -> list[int]:
    """1, 2, 5, 10 and so on, from the last at or under the values to the first over them."""
    low, high = min(values), max(values)
    ladder = [step * 10**power for power in range(floor(log10(high)) + 2) for step in (1, 2, 5)]
    first, last = max(n for n in ladder if n <= low), min(n for n in ladder if n > high)
    return [n for n in ladder if first <= n <= last]
