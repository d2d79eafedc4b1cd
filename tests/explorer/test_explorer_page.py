"""`fitline explore`, driven in Chromium as a teacher would drive it."""

import os
import re
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import urlsplit

import pytest
from browser import page as browser_page
from playwright.sync_api import expect

import fitline

NAME = "<b>x</b>$$a$$"
_PIXEL = """([name, x, y]) => {
    const view = Bokeh.index.find_one(Bokeh.documents[0].get_model_by_name(name));
    const box = view.el.getBoundingClientRect();
    return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)];
}"""
_LAYER = """name => {
    const {x, y} = Bokeh.documents[0].get_model_by_name(name).data;
    return [Array.from(x), Array.from(y)];
}"""
_CONNECT = """([address, token]) => new Promise(settle => {
    const socket = new WebSocket(address, ["bokeh", token]);
    socket.onmessage = () => settle("answered");
    socket.onerror = () => settle("refused");
})"""
expect.set_options(timeout=10_000)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    file = tmp_path_factory.mktemp("explorer") / "points.csv"
    file.write_text(f"{NAME},y\n1,1\n2,2\n3,3\n4,4\n")
    command = [sys.executable, "-m", "fitline", "explore", file, "y", "--no-browser"]
    loose = os.environ | {"BOKEH_ALLOW_WS_ORIGIN": "*"}  # It must make no difference.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=loose) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def visit(address):
    """The open page, every address that it asked for, and every error in its scripts."""
    with browser_page() as page:
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page, requests, errors


@pytest.fixture
def page(visit):
    page, _, errors = visit
    press(page, "MSE")
    page.get_by_label("intercept").check()
    press(page, "Reset")
    shows(page, "step 0 MSE 7.5")
    yield page
    assert not errors


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def shows(page, text):
    expect(page.locator("h1")).to_contain_text(text)


def drag(page, start, end):
    page.mouse.move(*page.evaluate(_PIXEL, ["data", *start]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(_PIXEL, ["data", *end]), steps=4)
    page.mouse.up()


def settles(page, layer, at, place):
    """Wait until a point of a layer is within a pixel or two of `place`."""
    near = f"""([name, at, x, y]) => {{
        const [xs, ys] = ({_LAYER})(name);
        return Math.hypot(xs[at] - x, ys[at] - y) < 0.03;
    }}"""
    page.wait_for_function(near, arg=[layer, at, *place], timeout=10_000)


def shows_the_library_s_loss(page):
    x, y = page.evaluate(_LAYER, "data rows")
    (w0,), (w1,) = page.evaluate(_LAYER, "loss dot")
    table = fitline.loss_table("y ~ x", {"x": x, "y": y}, [w0, w1])
    shows(page, f"MSE {table.loss:.5g}")
    expect(page.locator(".rows td").nth(3)).to_have_text(f"{table.rows['error'][0]:.5g}")


def test_steps_and_losses_are_the_textbook_s(page):
    expect(page.get_by_text("stable below 0.1198")).to_be_visible()
    for text in ("y = 0.25 + 0.75", "MSE 0.020156", "step 3 MSE 0.014329"):
        press(page, "Step")
        shows(page, text)
    press(page, "Rewind")
    press(page, "MAE")
    shows(page, "step 0 MAE 2.5")
    expect(page.get_by_text("stable below")).to_have_count(0)


def test_play_runs_to_the_optimum_and_stops(page):
    page.get_by_label("intercept").uncheck()
    expect(page.get_by_text("stable below 0.1333")).to_be_visible()
    page.get_by_label("rate", exact=True).fill(repr(1 / 15))
    page.keyboard.press("Enter")
    press(page, "Play")
    expect(page.locator(".verdict")).to_have_text("These weights are the optimum.")
    shows(page, "y = 1 ·")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_dragging_a_point_moves_the_optimum(page):
    drag(page, (3, 3), (3, 1))
    settles(page, "data rows", 2, (3, 1))
    shows_the_library_s_loss(page)
    x, y = page.evaluate(_LAYER, "data rows")
    (w0,), (w1,) = page.evaluate(_LAYER, "loss best")
    assert [w0, w1] == pytest.approx(fitline.fit("y ~ x", {"x": x, "y": y}).coef)


def test_dragging_the_line_and_a_grip(page):
    drag(page, (2.5, 0), (2.5, 1.5))
    settles(page, "loss dot", 0, (1.5, 0))
    (left, right), (height, _) = page.evaluate(_LAYER, "data grips")
    drag(page, (right, height), (right, 3))
    settles(page, "data grips", 1, (right, 3))
    settles(page, "data grips", 0, (left, height))
    shows_the_library_s_loss(page)


def test_a_click_on_the_contours_sets_the_start(page):
    page.mouse.click(*page.evaluate(_PIXEL, ["loss", 1, 1.25]))
    settles(page, "loss dot", 0, (1, 1.25))
    shows_the_library_s_loss(page)


def test_a_name_stays_text_and_all_assets_are_local(page, visit, address):
    shows(page, NAME)
    expect(page.locator(".rows th").first).to_have_text(NAME)
    expect(page.locator("h1 b, th b, mjx-container")).to_have_count(0)
    assert urlsplit(address).hostname == "127.0.0.1"
    assert all(url.startswith((address, "data:", "blob:")) for url in visit[1])


def test_a_page_from_another_origin_cannot_connect(page, address, tmp_path):
    def connect(visitor):
        token = re.search(r'"token":\s*"([^"]+)"', page.request.get(address).text())[1]
        return visitor.evaluate(_CONNECT, [address.replace("http", "ws", 1) + "ws", token])

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as site, page.context.browser.new_page() as other:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        other.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
        assert connect(other) == "refused"
    assert connect(page) == "answered"
    assert page.request.get(f"http://{urlsplit(address).netloc}/").status == 404


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT is POSIX's")
def test_without_data_it_serves_until_interrupted():
    command = [sys.executable, "-m", "fitline", "explore", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    with subprocess.Popen(command, preexec_fn=restore, **pipes) as server:
        assert "http://127.0.0.1:" in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=30)[1] == ""
    assert server.returncode == 130
