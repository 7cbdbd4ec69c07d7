import os
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from queue import Queue

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from handrail import Registry
from handrail.state import Store, state_dir
from support.demo_gates import DemoGate, DemoRedactor


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(self.server.status)
        self.send_header("Content-Length", "0")
        self.end_headers()
        if self.server.status == 200:
            (logs,) = ExportLogsServiceRequest.FromString(body).resource_logs
            self.server.batches.put(list(logs.scope_logs[0].log_records))

    def log_message(self, *_):
        pass


@pytest.fixture
def collector(project):
    project.use(DemoGate(), DemoRedactor(), only=["audit", "otel"])
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.status, server.batches = 200, Queue()
        server.setting = f'[otel]\nendpoint = "http://127.0.0.1:{server.server_port}/v1/logs"\n'
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def attribute(records, name):
    return [a.value.string_value for r in records for a in r.attributes if a.key == name]


def test_each_entry_arrives_once_even_after_an_outage(project, collector):
    project.shell("ls \ud800")
    stop = project.shell("deny a.b hush-abcdefgh")
    project.user_policy(collector.setting)
    collector.status = 400
    assert project.cli("otel", "export", "--json").error["code"] == "export_failed"
    assert [c.status for c in Registry(project.context()).health("status") if c.name == "otel"] == [
        "warn"
    ]
    collector.status = 200
    assert [project.cli("otel", "export", "--json").data["sent"] for _ in "12"] == [2, 0]
    records = collector.batches.get(timeout=5)
    assert attribute(records, "handrail.command") == ["ls \\ud800", "deny a.b <redacted>"]
    assert [record.severity_text for record in records] == ["INFO", "ERROR"]
    assert records[1].body.string_value == stop.reason
    assert abs(records[1].time_unix_nano / 1e9 - time.time()) < 600


def test_the_hook_only_starts_one_exporter(project, collector):
    project.user_policy(collector.setting + "interval_seconds = 1")
    project.shell("first")
    due = Store("otel/schedule").read()["due"]
    project.shell("second")
    assert Store("otel/schedule").read()["due"] == due or time.time() > due
    arrived = []
    while len(arrived) < 2:
        arrived += attribute(collector.batches.get(timeout=60), "handrail.command")
    assert arrived == ["first", "second"]


def test_a_project_cannot_send_the_log_anywhere(project, collector):
    project.policy(collector.setting, trusted=True)
    project.shell("ls")
    assert not os.path.exists(Store("otel/schedule").path)
    assert project.cli("otel", "export", "--json").error["code"] == "not_configured"


def test_stored_state_of_version_1_opens(project, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "formats/otel-1", state_dir() / "otel")
    project.user_policy('[otel]\nendpoint = "http://127.0.0.1:9/v1/logs"')
    assert "did not take 3 entries" in project.cli("status").stdout
    started = []
    start = "handrail_otel.schedule.start_in_background"
    monkeypatch.setattr(start, lambda *args: started.append(args))
    for now, exports in ((1798883941.0, 0), (1798883942.0, 1)):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        project.shell("ls")
        assert len(started) == exports
