"""What all pages share: the request's context, paging, and the functions that templates call."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import flask

from handrail import Context, Registry
from handrail.cli import counted
from handrail_kit.records.approvals import StopStatus
from handrail_kit.records.audit_log import LogEntry
from handrail_kit.rule_ids import SECRET_EXPOSED
from handrail_kit.services.approvals import Approvals


def current_context() -> Context:
    """A context of its own for each request, so that no page shows cached facts."""
    context: Context = flask.g.context
    return context


def render(template: str, **values: Any) -> bytes:
    """Encode the page here, because a logged command may hold bytes that are not text."""
    context = current_context()
    page = flask.render_template(template, context=context, **values)
    return page.encode("utf-8", "backslashreplace")


@dataclass(frozen=True)
class Pager:
    """One page of a list, chosen by a query parameter."""

    parameter: str
    number: int
    size: int
    total: int

    @classmethod
    def requested(cls, parameter: str, size: int, total: int) -> Pager:
        last = max(1, -(-total // size))
        number = min(max(flask.request.args.get(parameter, 1, int), 1), last)
        return cls(parameter, number, size, total)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.start + self.size, self.total)

    def of(self, items: Sequence[Any]) -> Sequence[Any]:
        return items[self.start : self.end]

    def url(self, number: int) -> str:
        request = flask.request
        given: dict[str, Any] = {k: v for k, v in request.args.items() if not k.startswith("_")}
        given[self.parameter] = number
        return flask.url_for(str(request.endpoint), **given)


def add_template_helpers(app: flask.Flask) -> None:
    app.add_template_filter(_local_time, "local_time")
    app.add_template_filter(partial(json.dumps, ensure_ascii=False), "as_json")
    app.add_template_filter(counted, "counted")
    app.add_template_filter(_folder_name, "folder_name")
    app.add_template_filter(_reason_without_footer, "reason")
    app.add_template_global(_stop_status, "stop_status")
    app.add_template_global(_host_names, "host_names")
    app.add_template_global(_exposed_secret, "exposed_secret")


def _local_time(time: datetime, pattern: str = "%b %d, %H:%M") -> str:
    return time.astimezone().strftime(pattern)


def _folder_name(path: str | Path) -> str:
    return Path(path).name or str(path)


def _reason_without_footer(entry: LogEntry) -> str:
    """Leave out the line that offers approval, because that offer may have expired."""
    lines = entry.reason.split("\n")
    return "\n".join(lines[:-1] if entry.id in lines[-1] else lines)


def _stop_status(entry: LogEntry) -> StopStatus | None:
    approvals = current_context().service(Approvals)
    is_stopped_call = entry.verdict.stops and entry.event == "before_tool"
    return approvals.status(entry) if approvals and is_stopped_call else None


def _host_names() -> list[str]:
    return sorted(Registry(current_context()).hosts)


def _exposed_secret(entry: LogEntry) -> bool:
    return SECRET_EXPOSED in (*entry.rules, *entry.also)
