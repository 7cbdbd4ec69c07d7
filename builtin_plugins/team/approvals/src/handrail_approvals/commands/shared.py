"""What `approve`, `allow` and `pause` share."""

from __future__ import annotations

import time
from dataclasses import replace
from datetime import datetime

from handrail import Context
from handrail.cli import printable
from handrail_approvals import stops
from handrail_approvals.stops import Stop
from handrail_kit.services.audit_log import AuditLog


def local_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def describe(stop: Stop) -> str:
    lines = [f"At {local_time(stop.time)}, in {stop.cwd}, {stop.host or 'an agent'} tried:"]
    lines += [f"  | {line}" for line in stop.text.split("\n")]
    lines += (stop.reason or f"Stopped by {', '.join(stop.rules)}.").split("\n")
    return "\n".join(map(printable, lines))


def mark_settled(stop: Stop) -> None:
    stops.save(replace(stop, settled_at=time.time()))


def log_action(context: Context, command: str, description: str) -> None:
    if audit_log := context.service(AuditLog):
        audit_log.record_action(command, description)
