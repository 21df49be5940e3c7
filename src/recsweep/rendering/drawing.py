"""The Matplotlib style and helpers that all plots share.

Matplotlib is imported only when something is drawn. Nothing here uses pyplot or changes global settings permanently.
"""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")  # Okabe-Ito palette
_WIDTH = 5.0  # inches; at this width, the text is still 10 px high on a phone
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_MARKERS = "osD^vPX"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_STYLE = {
    "text.parse_math": False,  # a $ in a user's label must not start a formula
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "recsweep",  # otherwise the SVG's element ids differ on every run
    "font.size": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}


@contextmanager
def canvas(height: float, width: float = _WIDTH) -> Iterator["Figure"]:
    """Yield a new figure in the shared style. Sizes are in inches."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore"):
        yield Figure((width, height), layout="constrained")


def rendered(figure: "Figure", file_format: str = "svg") -> bytes:
    """Return a figure's file content. It has no timestamp, so that equal figures give equal files."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=200, metadata=_UNDATED.get(file_format))
    return buffer.getvalue()


def legend_below(figure: "Figure", **options: Any) -> None:
    """Add a legend below the axes, in as many columns as fit."""
    labels = figure.axes[0].get_legend_handles_labels()[1]
    columns = int(9 * figure.get_figwidth() // (max(map(len, labels), default=0) + 7))
    figure.legend(loc="outside lower center", ncols=max(columns, 1), columnspacing=1.2, **options)


def line_style(number: int) -> dict[str, Any]:
    """Return the style of the line with this number.

    Colour, dashes and a hollow marker all vary, so that overlapping lines can be told apart.
    """
    return {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markerfacecolor": "none",
        "linewidth": 1.4,
    }


def tick_label(value: Any) -> str:
    """Format a tick value, writing negative powers of ten as 10⁻³."""
    if not isinstance(value, float):
        return str(value)
    mantissa, exponent = f"{value:e}".split("e")
    return f"10{str(int(exponent)).translate(_SUPERSCRIPT)}" if float(mantissa) == 1 and value < 1 else f"{value:g}"


def label_log_axis(axis: "Axis") -> None:
    """Set readable ticks on a log axis. An axis that spans under two decades gets ticks between the powers of ten."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    low, high = axis.get_view_interval()
    is_short = high < 100 * low
    between = (1, 2, 5) if low > 0.01 else (1, 3)  # longer labels need more space
    axis.set_major_locator(LogLocator(subs=between if is_short else (1,), numticks=5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}" if is_short else tick_label(float(value))))
    axis.set_minor_formatter(NullFormatter())
