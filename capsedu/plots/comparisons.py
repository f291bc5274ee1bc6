"""Figures that compare: the same curves or histograms side by side, and every seed's score."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from torch import Tensor

from capsedu.plots.common import DASHES, as_array, in_turn
from capsedu.plots.style import Picture, panels, styled


@styled
def line_panels(
    x: Any,
    groups: Mapping[str, Mapping[str, Any]],
    *,
    alt: str = "",
    colours: Sequence[str] = (),
    xlabel: str = "",
    ylabel: str = "",
    xscale: str = "linear",
) -> Picture:
    """A panel of named curves for each group.

    With a ``ylabel`` the panels share their y axis. Without, each group's name labels its own.
    """
    figure, (row,) = panels(1, len(groups), height=3.2, sharey=bool(ylabel), squeeze=False)
    for axes, (title, curves) in zip(row, groups.items(), strict=True):
        for (name, y), colour, dashes in zip(curves.items(), in_turn(colours), cycle(DASHES)):
            axes.plot(as_array(x), as_array(y), dashes, color=colour, label=name)
        axes.set(xlabel=xlabel, xscale=xscale, **{"title" if ylabel else "ylabel": title})
        axes.grid()
    if ylabel:
        row[0].set_ylabel(ylabel)
    _legend(figure)
    return Picture(figure, alt)


@styled
def histogram_panels(
    groups: Mapping[str, Mapping[str, Tensor]],
    *,
    alt: str = "",
    colours: Sequence[str] = (),
    xlabel: str = "",
    span: tuple[float, float] = (0, 1),
    guides: Sequence[float] = (),
) -> Picture:
    """A panel of named histograms for each group, with a dashed line at each of ``guides``."""
    figure, (row,) = panels(1, len(groups), height=3, squeeze=False)
    for axes, (title, samples) in zip(row, groups.items(), strict=True):
        for (name, sample), colour, hatch in zip(
            samples.items(), in_turn(colours), cycle(["", "//"])
        ):
            values, fill = as_array(sample).ravel(), f"{to_hex(colour)}66"
            look = {
                "facecolor": fill,
                "edgecolor": colour,
                "hatch": hatch,
                "label": name,
            }
            shares = [1 / len(values)] * len(values)
            axes.hist(values, 40, range=span, weights=shares, histtype="stepfilled", **look)
        for guide in guides:
            axes.axvline(guide, color=axes.spines["left"].get_edgecolor(), ls="--", lw=1)
        axes.set(title=title, xlabel=xlabel, xlim=span)
        axes.locator_params(axis="y", steps=[1, 2, 5, 10])  # 2.5 % would be shown as 2 %
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    row[0].set_ylabel("share")
    _legend(figure)
    return Picture(figure, alt)


@styled
def seed_dots(
    values: Mapping[str, Sequence[float]],
    *,
    alt: str = "",
    colours: Sequence[str] = (),
    xlabel: str = "",
) -> Picture:
    """A named row for each model: a dot for each seed, and a bar at their mean."""
    figure, axes = panels(width=6.5, height=0.9 + 0.5 * len(values))
    _draw_seeds(axes, values, colours, xlabel)
    return Picture(figure, alt)


@styled
def seed_panels(
    groups: Mapping[str, Mapping[str, Sequence[float]]],
    *,
    alt: str = "",
    colours: Sequence[str] = (),
) -> Picture:
    """``seed_dots`` for each group, one above another. A group's name labels its axis."""
    rows = sum(map(len, groups.values()))
    height = 0.3 * rows + 0.6 * len(groups)
    figure, grid = panels(len(groups), width=6.5, height=height, squeeze=False)
    for axes, (name, values) in zip(grid.flat, groups.items(), strict=True):
        _draw_seeds(axes, values, colours, name)
    return Picture(figure, alt)


def _draw_seeds(
    axes: Axes, values: Mapping[str, Sequence[float]], colours: Sequence[str], xlabel: str
) -> None:
    for row, (seeds, colour) in enumerate(zip(values.values(), in_turn(colours), strict=False)):
        # Each seed has its own height, so that equal scores do not hide each other.
        heights = row + 0.17 * (np.arange(len(seeds)) - (len(seeds) - 1) / 2)
        axes.plot(as_array(seeds), heights, "o", color=colour, ms=5)
        axes.vlines(as_array(seeds).mean(), row - 0.33, row + 0.33, color=colour, lw=1.5)
    axes.set_yticks(range(len(values)), list(values))
    every = np.concatenate([[0], *map(as_array, values.values())])
    low, high = 1.1 * np.nanmin(every), 1.1 * np.nanmax(every)
    axes.set(xlabel=xlabel, xlim=(low, high if high > low else 1), ylim=(len(values) - 0.5, -0.5))
    axes.grid(axis="x")


@styled
def scatter(
    groups: Mapping[str, Tensor], *, alt: str = "", colours: Sequence[str] = (), **settings: Any
) -> Picture:
    """Named groups of points, each a row of x and a row of y. ``settings`` go to ``Axes.set``."""
    figure, axes = panels(width=6, height=3.8)
    for (name, points), colour, shape in zip(groups.items(), in_turn(colours), cycle("os^D")):
        axes.plot(*as_array(points), shape, color=colour, ms=5, alpha=0.85, label=name)
    axes.set(**settings)
    axes.grid()
    _legend(figure)
    return Picture(figure, alt)


def _legend(figure: Figure) -> None:
    """One for the figure if its panels hold the same names, or else one in each."""
    keys = [axes.get_legend_handles_labels() for axes in figure.axes]
    handles, names = keys[0]
    if any(its_names != names for _, its_names in keys):
        for axes, (_, its_names) in zip(figure.axes, keys, strict=True):
            if len(its_names) > 1:
                axes.legend()
    elif len(names) > 1:
        figure.legend(handles, names, loc="outside upper center", ncols=len(names))
