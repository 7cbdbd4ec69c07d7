"""A stand-in for a model's API, on loopback, that answers from a script."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from handrail_live.protocols import BY_PATH_ENDING, Json, Protocol, Step


class ScriptedModel(ThreadingHTTPServer):
    """Each request that offers tools gets the next step. Set `steps` before the host starts."""

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps: Sequence[Step] = ()
        self.requests: list[str] = []
        self._results: dict[str, str] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """Ignore errors, because hosts often close the connection early."""

    @property
    def results(self) -> list[str | None]:
        """The result of each step. It is None for a text step and for one that was not reached."""
        return [self._results.get(f"call_{number}") for number in range(len(self.steps))]

    def answer(self, protocol: Protocol, body: str) -> list[Json | str]:
        """Record the tool results in a request, and return the events of the next step."""
        request, number = json.loads(body), len(self.requests)
        for call_id, told in protocol.results(request):
            parts = [told] if isinstance(told, str) else [part.get("text", "") for part in told]
            self._results[call_id] = "\n".join(parts)
        step: Step = "Done."
        if request.get("tools") or all(isinstance(each, str) for each in self.steps):
            self.requests.append(body)
            step = self.steps[number] if number < len(self.steps) else step
        return protocol.events(step, f"call_{number}")


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path = self.path.partition("?")[0]
        protocol = next((p for end, p in BY_PATH_ENDING.items() if path.endswith(end)), None)
        if protocol is None:
            self.send_error(404)
            return
        events = self.server.answer(protocol, body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            if isinstance(event, dict) and "type" in event:
                self.wfile.write(f"event: {event['type']}\n".encode())
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"data: {data}\n\n".encode())

    def log_message(self, *_: Any) -> None:
        pass
