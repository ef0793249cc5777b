"""What all plots share: colours, the axis, inert text, and the way from a figure to a page."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rarebird.report.wording import shorten

# Blue and orange stay apart under every common kind of colour blindness. style.css repeats them.
BLUE, ORANGE, GREY, INK = "#1f5fa8", "#c8540a", "#8a93a0", "#1c2430"
GREEN, PURPLE, GOLD, TEAL, PINK = "#2e8b57", "#7b4fa3", "#b8860b", "#1a9aa8", "#b0407a"

_PAGE_STYLE = {
    # The browser draws the text, so any script shows and can be searched.
    "svg.fonttype": "none",
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans"],
    "figure.dpi": 72,  # A pixel is then one of the SVG's units.
    "figure.facecolor": "none",
    "axes.facecolor": "none",
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e9ee",
    "text.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "legend.edgecolor": "none",
    "legend.fontsize": 10,
}


def axis_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or the axis of a new pyplot figure. Only that imports pyplot."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def plain_text(value: object, width: int = 32) -> str:
    """Return a user's text for Matplotlib, which would read what is between dollars as maths."""
    return shorten(value, width).replace("$", r"\$")


@contextmanager
def page_axis(height: float = 3.7, width: float = 4.7, fit_labels: bool = True) -> Iterator[Axes]:
    """Yield an axis of this many inches in the pages' style, whatever the user's own settings.

    Call `to_svg` inside the block. Without `fit_labels` the margins are fixed, with room for
    percentages and the axes' names, and drawing takes half as long.
    """
    with matplotlib.style.context(["default", _PAGE_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained" if fit_labels else None)
        if not fit_labels:
            figure.subplots_adjust(0.74 / width, 0.48 / height, 1 - 0.18 / width, 1 - 0.05 / height)
        yield figure.add_subplot()


def to_svg(ax: Axes, description: str) -> Markup:
    """Return the axis's figure as an element for a page. `description` is for screen readers."""
    figure, buffer = ax.figure, StringIO()
    assert isinstance(figure, Figure)
    # The salt makes the IDs repeatable, and different from those of the page's other figures.
    with matplotlib.rc_context({"svg.hashsalt": description}):
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    body = buffer.getvalue().partition("<svg")[2].partition(">")[2]
    body = re.sub(r'<g id="[\w.]+_\d+"', "<g", body)  # Every figure numbers its groups from 1.
    opening = Markup('<svg class="plot" viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    return opening.format(*figure.bbox.size, description) + Markup(body)
