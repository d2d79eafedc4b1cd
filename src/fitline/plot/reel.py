"""Frames written as a GIF, or as one HTML page with a player.

Matplotlib's own HTML player loads its icons from the internet, so it is not used.
"""

import base64
import io
import json
from pathlib import Path

from PIL import Image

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


def write_gif(frames: list[Image.Image], path: Path) -> None:
    # One palette for all frames keeps colours steady, and lets each store only what changed.
    palette = frames[-1].quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [_FRAME_MS] * len(frames)
    durations[0] = durations[-1] = _PAUSE_MS
    duration = durations if rest else _PAUSE_MS
    first.save(path, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)


def write_html(frames: list[Image.Image], path: Path) -> None:
    pictures = json.dumps([_data_url(frame) for frame in frames])
    page = _PLAYER.replace("FRAME_MS", str(_FRAME_MS)).replace("PICTURES", pictures)
    path.write_text(page, encoding="utf-8")


def _data_url(frame: Image.Image) -> str:
    frame.save(png := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
