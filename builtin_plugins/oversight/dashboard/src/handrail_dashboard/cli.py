"""`handrail dashboard`."""

import json
import logging
import os
import secrets
import socket
import threading
import webbrowser

import click
from werkzeug.serving import make_server

from handrail import HandrailError
from handrail.cli import Invocation
from handrail_dashboard.app import create_app

LOOPBACK = "127.0.0.1"


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--open", "launch", is_flag=True, help="Open it in your browser.")
@click.pass_obj
def dashboard(invocation: Invocation, port: int, launch: bool) -> None:
    """Serve the dashboard on this machine only, until you press Ctrl-C."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its request lines hold the token.
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        message = f"The port {port} cannot be used: {os.strerror(error.errno or 0)}."
        raise HandrailError("io", message, "Name another, or leave out --port.") from error
    with listener:
        port = listener.getsockname()[1]
        app = create_app(invocation.context, token, port)
        server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
        url = f"http://{LOOPBACK}:{port}/{token}/"
        envelope = {"ok": True, "command": invocation.command, "data": {"url": url}}
        notice = f"{url}\nAnyone with this link can use the dashboard. Ctrl-C ends it."
        click.echo(json.dumps(envelope) if invocation.json else notice)
        if launch:  # A text-mode browser would block until it is closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.serve_forever()
