"""A JSON server on the loopback interface, for tests of code that talks to a service."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: object
    body: object


class Service:
    """Subclasses give `answer(call)`: a status, a body and optionally headers; None to hang up."""

    def __enter__(self):
        self.calls, service = [], self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                url = urlsplit(self.path)
                query, body = dict(parse_qsl(url.query)), json.loads(data or "null")
                service.calls.append(Call(self.command, url.path, query, self.headers, body))
                if reply := service.answer(service.calls[-1]):
                    status, body, headers = (*reply, {})[:3]
                    data = body if isinstance(body, bytes) else json.dumps(body).encode()
                    self.send_response(status)
                    sized = {"Content-Type": "application/json", "Content-Length": len(data)}
                    for name, value in (sized | headers).items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(data)

            do_GET = do_POST = do_PATCH = do_DELETE = respond

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def page(self, call, items, key=None):
        """One page of a list, as GitHub's REST API gives it."""
        size, number = min(int(call.query.get("per_page", 30)), 100), int(call.query.get("page", 1))
        following = f"{self.url}{call.path}?{urlencode(call.query | {'page': number + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if number * size < len(items) else {}
        part = items[(number - 1) * size : number * size]
        return 200, {key: part, "total_count": len(items)} if key else part, headers
