"""A figure's frames, written as a GIF or as one HTML page with a player.

Matplotlib's own HTML player loads its icons from the internet, so it is not used.
"""

from __future__ import annotations

import base64
import io
import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fitline.atomic import replacing
from fitline.errors import FitlineError, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from PIL.Image import Image

Painter = Callable[[int], None]
"""Moves a panel's artists to the given frame."""

_FRAME_MS, _PAUSE_MS = 220, 1400
_PLAYER = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>fitline animation</title>
<body style="max-width:62rem;margin:2rem auto;font:1.1rem system-ui,sans-serif">
<img id="view" alt="A fit and its loss, frame by frame" style="width:100%">
<p style="display:flex;gap:1rem">
<button id="play" style="font:inherit;width:6rem">Play</button>
<input id="frame" type="range" value="0" aria-label="Frame" style="flex:1"></p>
<script>
const pictures = PICTURES;
const [view, play, frame] = ["view", "play", "frame"].map(id => document.getElementById(id));
let timer = null;
const show = at => { frame.value = at; view.src = pictures[at]; };
const pause = () => { clearInterval(timer); timer = null; play.textContent = "Play"; };
const advance = () => frame.value === frame.max ? pause() : show(frame.valueAsNumber + 1);
frame.max = pictures.length - 1;
frame.oninput = () => { pause(); show(frame.value); };
play.onclick = () => {
  if (timer) return pause();
  if (frame.value === frame.max) show(0);
  timer = setInterval(advance, FRAME_MS);
  play.textContent = "Pause";
};
show(0);
</script></body></html>
"""


def check_suffix(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".gif", ".html"):
        raise FitlineError(f"An animation is a .gif or an .html file, not {path}.")


def blank(width: float) -> Figure:
    """A figure that belongs to no window."""
    return require("matplotlib.figure", "plot").Figure((width, 4.4), 100, layout="constrained")


def record(
    figure: Figure,
    painters: Sequence[Painter],
    caption: Callable[[int], str],
    frames: Iterable[int],
    path: str | os.PathLike[str],
) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL.Image import fromarray

    title, renderer = figure.suptitle("", fontsize=14), FigureCanvasAgg(figure)
    pictures = []
    for frame in frames:
        title.set_text(caption(frame))
        for paint in painters:
            paint(frame)
        renderer.draw()
        figure.set_layout_engine("none")  # Or the panels would shift from frame to frame.
        pictures.append(fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB"))
    with replacing(path) as scratch:
        (_write_gif if Path(path).suffix.lower() == ".gif" else _write_html)(pictures, scratch)


def _write_gif(pictures: list[Image], path: Path) -> None:
    from PIL.Image import Quantize, fromarray

    # One palette for all frames keeps colours steady, and lets each store only what changed.
    strip = fromarray(np.concatenate(list(map(np.asarray, pictures)))).quantize(
        255, Quantize.MEDIANCUT
    )
    width, height = pictures[0].size
    tops = range(0, strip.height, height)
    first, *rest = (strip.crop((0, top, width, top + height)) for top in tops)
    duration = [_PAUSE_MS, *[_FRAME_MS] * (len(rest) - 1), _PAUSE_MS] if rest else _PAUSE_MS
    first.save(path, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)


def _write_html(pictures: list[Image], path: Path) -> None:
    urls = json.dumps([_data_url(picture) for picture in pictures])
    page = _PLAYER.replace("FRAME_MS", str(_FRAME_MS)).replace("PICTURES", urls)
    path.write_text(page, encoding="utf-8")


def _data_url(picture: Image) -> str:
    picture.save(png := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
