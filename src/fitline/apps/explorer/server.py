"""Serves the explorer to this machine alone."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from copy import deepcopy

from bokeh.application import Application
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from bokeh.settings import settings
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop
from tornado.netutil import bind_sockets

from fitline.apps.explorer.lab import Lab
from fitline.apps.explorer.page import Page
from fitline.errors import FitlineError

LOOPBACK = "127.0.0.1"


@asynccontextmanager
async def serving(lab: Lab, port: int = 0) -> AsyncIterator[str]:
    """Yield the address of a page on which each visitor gets a copy of `lab`.

    Pages of other origins are refused, and the random path keeps out this machine's other users.
    """

    def open_page(document: Document) -> None:
        Page(deepcopy(lab), document)

    # Bokeh's environment variables must not widen the origins, or fetch assets from elsewhere.
    settings.resources.set_value("server")
    settings.allowed_ws_origin.set_value([])
    secret, application = secrets.token_urlsafe(12), Application(FunctionHandler(open_page))
    try:
        (socket,) = bind_sockets(port, LOOPBACK)
    except OSError as error:
        raise FitlineError(f"Cannot listen on port {port}: {error}. Choose another.") from error
    port = socket.getsockname()[1]
    origins = [f"{LOOPBACK}:{port}", f"localhost:{port}"]
    site = BokehTornado(application, prefix=secret, extra_websocket_origins=origins)
    listener = HTTPServer(site)
    listener.add_socket(socket)
    server = BaseServer(IOLoop.current(), site, listener)
    server.start()
    try:
        yield f"http://{LOOPBACK}:{port}/{secret}/"
    finally:
        server.stop()


def serve(lab: Lab, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted."""

    async def forever() -> None:
        async with serving(lab, port) as address:
            announce(address)
            await asyncio.Event().wait()

    asyncio.run(forever())
