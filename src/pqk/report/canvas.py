"""The look that all figures share, and turning them into PNG files.

Layouts are fixed in inches, because matplotlib's automatic ones draw each figure twice.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, wraps
from io import BytesIO
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import MaxNLocator

Arguments = ParamSpec("Arguments")

WIDTH = 9.0
DPI = 150
INK, FAINT = "#1f2933", "#d5dae0"
# Okabe and Ito's colours, which all common kinds of colour blindness tell apart.
BLUE, ORANGE, GREEN, VERMILION, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#7b8794"
MODEL_STYLES = {"quantum": (BLUE, "o"), "classical": (ORANGE, "s"), "unreduced": (GREEN, "^")}
MODEL_TITLES = {"quantum": "Quantum", "classical": "Classical", "unreduced": "Classical, unreduced"}

_CJK_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei")
_STYLE = {
    # Users' labels are text, whatever dollar signs they hold.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    # A set position saves a pass over all tick labels.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.facecolor": "white",
    "axes.grid": False,
    "figure.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "image.interpolation": "nearest",
    "legend.frameon": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
}


@cache
def _fonts() -> list[str]:
    installed = set(get_font_names())
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]


def png(draw: Callable[Arguments, Figure]) -> Callable[Arguments, bytes]:
    """Make a function that builds a figure return it as a PNG file, in the common style."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> bytes:
        style: Any = _STYLE | {"font.family": _fonts()}
        buffer = BytesIO()
        with mpl.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            FigureCanvasAgg(draw(*args, **kwargs)).print_png(
                buffer, pil_kwargs={"compress_level": 3}
            )
        return buffer.getvalue()

    return drawn


def blank(height: float) -> Figure:
    return Figure((WIDTH, height), dpi=DPI)


def panels(
    count: int,
    height: float,
    *,
    left: float = 0.7,
    right: float = 0.2,
    gap: float = 0.8,
    bottom: float = 0.55,
    top: float = 0.35,
) -> tuple[Figure, list[Axes]]:
    """A row of equal panels, with margins in inches."""
    figure = blank(height)
    width = (WIDTH - left - right - gap * (count - 1)) / count
    return figure, [
        place(figure, left + index * (width + gap), bottom, width, height - bottom - top)
        for index in range(count)
    ]


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return axes


def colour_bar(
    figure: Figure, beside: Axes, image: ScalarMappable, label: str = "", **options: Any
) -> None:
    box = beside.get_position()
    bar = figure.add_axes((box.x1 + 0.1 / WIDTH, box.y0, 0.12 / WIDTH, box.height))
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10])
    figure.colorbar(image, bar, label=label, ticks=ticks, **options)
    bar.spines["outline"].set_visible(False)


def spaced(count: int, most: int) -> list[int]:
    """At most `most` of `count` positions, evenly spaced from the first, for tick labels."""
    return list(range(0, count, -(-count // most)))


def shortened(labels: Sequence[object], length: int = 22) -> list[str]:
    """One line each, cut in the middle, since labels often differ only at their ends."""
    texts = [" ".join(str(label).split()) for label in labels]
    head = (length - 1) // 2
    tail = length - 1 - head
    return [text if len(text) <= length else f"{text[:head]}…{text[-tail:]}" for text in texts]
