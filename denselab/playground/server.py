"""The local web server, which accepts only same-origin requests to the loopback address."""

import errno
import os
import signal
import socket
import tempfile
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response
from nicegui import app as nicegui_app
from nicegui import ui
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from denselab.io.limits import MAX_BYTES
from denselab.playground.page import Page
from denselab.playground.presets import parse_preset_query
from denselab.playground.session import Session
from denselab.playground.settings import parse_query
from denselab.utils.errors import InputError
from denselab.utils.terminal import print_message

HOST = "127.0.0.1"
# NiceGUI reloads a tab that sends no heartbeat for a fraction of this time, which would discard its run and upload.
RECONNECT_TIMEOUT_SECONDS = 60
# This forbids requests to other origins, and embedding in another page.
CONTENT_SECURITY_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: ws://{host}; frame-ancestors 'none'"
)


class SameOriginMiddleware:
    """Reject cross-origin and DNS-rebinding requests, which any web page can send and NiceGUI would accept."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.allowed_hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        is_allowed = host in self.allowed_hosts and headers.get("origin", f"http://{host}") == f"http://{host}"
        if not is_allowed and scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        if not is_allowed:
            message = f"The playground accepts only same-origin requests to {' or '.join(sorted(self.allowed_hosts))}."
            return await PlainTextResponse(message, 403)(scope, receive, send)
        if int(headers.get("content-length", 0)) > MAX_BYTES:
            message = f"The upload exceeds the limit of {MAX_BYTES:,} bytes; choose a smaller file."
            return await PlainTextResponse(message, 413)(scope, receive, send)

        async def send_with_policy(event: Message) -> None:
            if event["type"] == "http.response.start":
                MutableHeaders(scope=event)["Content-Security-Policy"] = CONTENT_SECURITY_POLICY.format(host=host)
            await send(event)

        return await self.app(scope, receive, send_with_policy)


def create_page(request: Request) -> Response | None:
    try:
        session = Session(*parse_query(query := request.query_params))
        if "preset" in query:
            session.start_preset(parse_preset_query(query))
    except InputError as error:
        return PlainTextResponse(f"Invalid URL parameter: {error}", 400)
    Page(session, request.app.state.upload_directory)
    return None


def serve_playground(port: int, open_browser: bool) -> None:
    """Serve until Ctrl-C or a termination signal. With `port` 0, the operating system chooses a free port."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        is_in_use = error.errno == errno.EADDRINUSE
        cause = "is in use" if is_in_use else f"cannot be opened ({os.strerror(error.errno or 0)})"
        raise InputError(f"port {port} {cause}; choose another with --port") from error
    port, app = listener.getsockname()[1], FastAPI(openapi_url=None)
    ui.page("/", title="denselab playground", response_timeout=30)(create_page)
    ui.run_with(
        app,
        language="en-US",
        reconnect_timeout=RECONNECT_TIMEOUT_SECONDS,
        show_welcome_message=False,
        gzip_middleware_factory=None,
    )
    # Uvicorn shuts down, and then raises the signal again. Its default action would leave the uploads on disk.
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.default_int_handler)
    print_message(f"The playground is at http://{HOST}:{port}/ until you press Ctrl-C.")
    if open_browser:
        webbrowser.open(f"http://{HOST}:{port}/")
    config = uvicorn.Config(
        SameOriginMiddleware(app, port), log_level="critical", ws_per_message_deflate=False, timeout_graceful_shutdown=1
    )
    with tempfile.TemporaryDirectory(prefix="denselab-uploads-") as directory, suppress(KeyboardInterrupt):
        nicegui_app.state.upload_directory = Path(directory)
        uvicorn.Server(config).run([listener])
    print_message("The playground has stopped.")
