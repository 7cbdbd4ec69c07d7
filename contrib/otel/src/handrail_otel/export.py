"""`handrail otel export`: each audit entry becomes an OpenTelemetry log record."""

from __future__ import annotations

import socket
import time
from collections.abc import Sequence
from typing import Any

import click
from filelock import FileLock, Timeout
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider, ReadableLogRecord
from opentelemetry.sdk.logs.export import (
    InMemoryLogRecordExporter,
    LogRecordExportResult,
    SimpleLogRecordProcessor,
)
from opentelemetry.sdk.resources import Resource

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result
from handrail.state import private_dir
from handrail_kit.records.audit_log import LogEntry, LogQuery
from handrail_kit.services.audit_log import AuditLog
from handrail_otel.schedule import Otel, progress

BATCH = 200
WAIT_SECONDS = 60
_SEVERITIES = {"pass": SeverityNumber.INFO, "deny": SeverityNumber.ERROR}


@click.command()
@click.option(
    "--delay", type=click.IntRange(0), default=0, help="Seconds to wait before the export."
)
@click.pass_obj
def export(invocation: Invocation, delay: int) -> Result:
    """Send the audit entries that the collector has not received yet."""
    invocation.require_network()
    time.sleep(delay)
    context = invocation.context
    endpoint = context.settings(Otel).endpoint
    if not endpoint:
        hint = "Set it under [otel] in your own handrail.toml."
        raise HandrailError("not_configured", "otel.endpoint is not set.", hint)
    try:
        with FileLock(private_dir(progress().path.parent) / "export.lock", WAIT_SECONDS, 0o600):
            sent = _send_new(context, OTLPLogExporter(endpoint=endpoint))
    except Timeout:
        raise HandrailError("busy", "Another export is still running.") from None
    except HandrailError as error:
        with progress().edit() as state:
            state["error"] = error.message
        raise
    return Result({"sent": sent}, f"Sent {sent:,} entries.")


def _send_new(context: Context, exporter: OTLPLogExporter) -> int:
    """Progress is saved only after a batch is accepted, so an outage loses nothing."""
    after = progress().read().get("sent", "")
    entries = list(context.require(AuditLog).entries(LogQuery(after_hash=after)))[::-1]
    for start in range(0, len(entries), BATCH):
        batch = entries[start : start + BATCH]
        if exporter.export(_records(batch)) is not LogRecordExportResult.SUCCESS:
            message = f"The collector did not accept {len(entries) - start:,} entries."
            raise HandrailError("export_failed", message, "They are sent with the next export.")
        with progress().edit() as state:
            state |= {"sent": batch[-1].hash, "error": ""}
    return len(entries)


def _records(entries: list[LogEntry]) -> Sequence[ReadableLogRecord]:
    """The SDK's batching would hide a failed export, so records are gathered here."""
    gathered = InMemoryLogRecordExporter()
    resource = Resource.create({"service.name": "handrail", "host.name": socket.gethostname()})
    provider = LoggerProvider(resource, shutdown_on_exit=False)
    provider.add_log_record_processor(SimpleLogRecordProcessor(gathered))
    logger = provider.get_logger("handrail.audit")
    for entry in entries:
        severity = _SEVERITIES.get(entry.verdict, SeverityNumber.WARN)
        logger.emit(
            event_name="handrail.decision",
            timestamp=round(entry.time.timestamp() * 1000) * 10**6,
            severity_number=severity,
            severity_text=severity.name,
            body=_encodable(entry.reason or str(entry.verdict)),
            attributes={
                f"handrail.{name}": _encodable(value)
                for name, value in entry.as_json().items()
                if value and name not in ("time", "reason", "v")
            },
        )
    return gathered.get_finished_logs()


def _encodable(value: Any) -> Any:
    """A logged command may hold bytes that are not text, which would fail its whole batch."""
    if isinstance(value, list):
        return [_encodable(item) for item in value]
    return value.encode("utf-8", "backslashreplace").decode() if isinstance(value, str) else value
