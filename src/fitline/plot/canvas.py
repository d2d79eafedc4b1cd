"""What every figure shares: colours, axes, labels in any script, and points at any count.

Nothing here changes Matplotlib's global settings.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fitline.errors import FitlineError, require, warn

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
"""Okabe and Ito's blue, vermilion, green, purple, orange, sky blue and black."""
MUTED = "#6B7280"
FAINT = "#E5E7EB"
MOST_DOTS = 10_000
ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}
"""Where a legend hides nothing."""
_UNLABELLED = ("_child", "_nolegend_", "_container")


def axes(ax: Axes | None = None, projection: str | None = None) -> Any:
    """The caller's axes as they are, or new ones in a figure of their own."""
    if ax is not None:
        return ax
    figure = require("matplotlib.pyplot", "plot").figure(figsize=(7, 4.6), layout="constrained")
    return tidy(figure.add_subplot(projection=projection))


def space(ax: Axes | None = None) -> Any:
    """Three-dimensional axes, in which artists are drawn in the order given."""
    if ax is not None and ax.name != "3d":
        raise FitlineError('This figure needs 3D axes: figure.add_subplot(projection="3d").')
    drawn = axes(ax, "3d")
    drawn.computed_zorder = False
    drawn.set_box_aspect(None, zoom=0.92)  # Leaves room for the labels, which layout overlooks.
    drawn.locator_params(nbins=4)
    drawn.tick_params(axis="z", pad=9)
    return drawn


def tidy(ax: Axes) -> Axes:
    """Quieten the frame of axes that we made."""
    if ax.name != "3d":
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(MUTED)
        ax.grid(color=FAINT, linewidth=0.6)
        ax.set_axisbelow(True)
        ax.ticklabel_format(axis="y", scilimits=(-5, 9))  # Millions are written out.
    return ax


def label(
    ax: Any,
    x: str | None = None,
    y: str | None = None,
    title: str | None = None,
    z: str | None = None,
) -> None:
    """Name the axes and the figure, with the text exactly as given."""
    for write, text in ((ax.set_xlabel, x), (ax.set_ylabel, y), (ax.set_title, title)):
        if text is not None:
            write(text, **text_style(text))
    if z is not None:
        ax.xaxis.labelpad = ax.yaxis.labelpad = 9
        ax.set_zlabel(z, labelpad=22, **text_style(z))


def legend(ax: Axes, **options: Any) -> None:
    """A legend of the labelled artists, with their text exactly as given."""
    # Matplotlib would leave out a label such as "_price = 2·size", so only its own are skipped.
    artists: list[Any] = [*ax.lines, *ax.collections, *ax.patches, *ax.containers]
    handles = [a for a in artists if not str(a.get_label() or "_child").startswith(_UNLABELLED)]
    texts = [" " * str(a.get_label()).startswith("_") + str(a.get_label()) for a in handles]
    box = ax.legend(handles, texts, **{"framealpha": 0.9, "edgecolor": FAINT, **options})
    for text in box.get_texts():
        text.set(**text_style(*texts))


def text_style(*texts: str) -> dict[str, Any]:
    """Text properties under which `texts` are drawn literally, in fonts that have their glyphs."""
    usual = tuple(require("matplotlib", "plot").rcParams["font.family"])
    letters = frozenset(c for text in texts for c in text if c.isprintable() and not c.isascii())
    families, lacking = _families(usual, letters)
    if lacking:
        note = (
            f"No installed font has the characters '{''.join(sorted(lacking)[:8])}', so they are "
            "drawn as boxes. Install a font for their script, such as Noto Sans (on Debian or "
            "Ubuntu: apt install fonts-noto fonts-noto-cjk)."
        )
        warn([note])
    return {"fontfamily": list(families), "parse_math": False, "usetex": False}


@lru_cache(maxsize=256)
def _families(usual: tuple[str, ...], letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """The usual families and then fallbacks for `letters`, with the letters that none has."""
    from matplotlib import font_manager

    def covered(path: str) -> set[str]:
        try:
            font = font_manager.get_font(path)
        except (OSError, RuntimeError):
            return set()
        is_usable = font.scalable and "Last Resort" not in font.family_name
        return {letter for letter in letters if is_usable and font.get_char_index(ord(letter))}

    families = list(usual)
    letters -= covered(font_manager.findfont(font_manager.FontProperties(family=families)))
    # Matplotlib's own list of fonts misses those installed since it was cached.
    for path in sorted(font_manager.findSystemFonts(), key=_plain_first) if letters else ():
        if found := covered(path):
            font_manager.fontManager.addfont(path)
            families.append(font_manager.get_font(path).family_name)
            letters -= found
        if not letters:
            break
    return families, letters


def _plain_first(path: str) -> tuple[bool, int, str]:
    """Sans-serif faces before others, and short names (regular weights) before long."""
    return not any(word in path.lower() for word in ("sans", "gothic")), len(path), path


def points(ax: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> Any:
    """Draw a dot for each row or, past `MOST_DOTS` rows, their density."""
    x, y = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    if len(x) <= MOST_DOTS:
        return ax.scatter(x, y, **{"color": PALETTE[0], "zorder": 2, **dot_style(len(x)), **style})
    from matplotlib.colors import LinearSegmentedColormap

    shades = LinearSegmentedColormap.from_list("density", ["#CFE4F3", PALETTE[0], "#06283D"])
    return ax.hexbin(x, y, gridsize=70, bins="log", mincnt=1, cmap=shades, linewidths=0.2)


def dot_style(count: int) -> dict[str, Any]:
    """Dots that shrink and fade as they crowd."""
    crowd = max(count, 1) ** 0.5
    size, alpha = np.clip(400 / crowd, 6, 64), np.clip(18 / crowd, 0.25, 1)
    return {"s": float(size), "alpha": float(alpha), "linewidths": 0}
