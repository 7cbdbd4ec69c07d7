"""The web application, and the check of who may use it."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from typing import TYPE_CHECKING

from flask import Flask, Response, g
from werkzeug.exceptions import Forbidden

from handrail import Context, HandrailError
from handrail_dashboard.pages import activity, checkpoints, overview, policy, tester
from handrail_dashboard.rendering import add_template_helpers, render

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
    add_template_helpers(app)
    for module in (overview, activity, checkpoints, policy, tester):
        app.register_blueprint(module.blueprint)

    @app.before_request
    def begin() -> None:
        g.context = context.derive()

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(HandrailError)
    def explain(error: HandrailError) -> tuple[bytes, int]:
        return render("error.html", error=error), 400

    return _guarded(app, token, port)


def _guarded(app: WSGIApplication, token: str, port: int) -> WSGIApplication:
    """Require the token as the path's first part. A cookie would leak to other local ports."""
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
