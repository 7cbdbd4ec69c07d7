"""The web application, and who may talk to it."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from flask import Flask, Response, g, render_template
from werkzeug.exceptions import Forbidden

from handrail import Context, HandrailError, Registry
from handrail_dashboard.pages import pages

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

MOST_BYTES = 4 << 20
_HEADERS = {
    # The pages have no script at all, so logged text can never run as one.
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(context: Context, token: str, port: int) -> WSGIApplication:
    app = Flask(__name__)
    app.config |= {"MAX_CONTENT_LENGTH": MOST_BYTES, "MAX_FORM_MEMORY_SIZE": MOST_BYTES}
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.add_template_filter(_local_time, "local_time")
    app.register_blueprint(pages)

    @app.before_request
    def begin() -> None:
        g.context = context.derive()
        g.hosts = Registry(g.context).hosts

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HandrailError)
    def explain(error: HandrailError) -> tuple[str, int]:
        return render_template("error.html", error=error), 400

    return _guarded(app, token, port)


def _guarded(app: WSGIApplication, token: str, port: int) -> WSGIApplication:
    """The token is the path's first part. A cookie would also go to every other local port."""
    hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        given, _, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        host = environ.get("HTTP_HOST")
        own = f"http://{host}"
        origin = environ.get("HTTP_ORIGIN", own if environ["REQUEST_METHOD"] == "GET" else "")
        known = secrets.compare_digest(given.encode(), token.encode())
        if not (known and host in hosts and origin == own):
            refusal = Forbidden("Open the link that `handrail dashboard` printed.")
            return refusal(environ, start_response)
        return app(environ | {"SCRIPT_NAME": f"/{token}", "PATH_INFO": f"/{rest}"}, start_response)

    return serve


def _local_time(stamp: str | datetime) -> str:
    try:
        return f"{datetime.fromisoformat(str(stamp)).astimezone():%b %d, %H:%M}"
    except ValueError:
        return str(stamp)
