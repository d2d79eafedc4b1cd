"""Redraw the pictures of docs/lessons.md by running that page's own code.

Run `python docs/images/make.py`. The explorer's screenshot needs Playwright and Chromium.
"""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
from PIL import Image

HERE = Path(__file__).resolve().parent


def draw_lessons():
    page, names = (HERE.parent / "lessons.md").read_text(encoding="utf-8"), {}
    with contextlib.chdir(HERE), matplotlib.rc_context({"backend": "agg"}):
        for code in re.findall(r"```python\n(.*?)```", page, flags=re.DOTALL):
            exec(code, names)


def photograph_explorer():
    sys.path.append(str(HERE.parents[1] / "tests"))
    from browser import page as browser_page

    command = [sys.executable, "-m", "fitline", "explore", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with browser_page(1280, 800) as page:
                page.goto(server.stdout.readline().split()[-1])
                page.get_by_role("button", name="Step").click()
                page.get_by_text("step 1").wait_for()
                page.wait_for_timeout(500)
                page.screenshot(path=HERE / "explorer.png")
        finally:
            server.terminate()


def shrink():
    for file in HERE.glob("*.png"):
        Image.open(file).convert("RGB").quantize(255).save(file, optimize=True)


if __name__ == "__main__":
    draw_lessons()
    photograph_explorer()
    shrink()
