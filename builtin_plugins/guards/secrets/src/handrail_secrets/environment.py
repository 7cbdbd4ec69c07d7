"""Decides which environment variables are secret."""

from __future__ import annotations

import re

from handrail import Context
from handrail_secrets import detect, heuristics
from handrail_secrets.filters import ANY_VARIABLE, Line
from handrail_secrets.settings import Secrets

_CONNECTION = r"(DATABASE|DB|POSTGRES\w*|MYSQL|MONGO\w*|REDIS|AMQP)_UR[LI]$|CONNECTION_STRING"
_ORDINARY_SETTING = r"(?i)\d{1,5}|true|false|[~/].*/.*"


def is_secret(name: str, context: Context) -> bool:
    value = context.env.get(name)
    if name in ("GOOGLE_APPLICATION_CREDENTIALS", *context.settings(Secrets).allow_variables):
        return False
    if not value:
        return name.isupper() and bool(
            heuristics.is_secret_name(name) or re.search(_CONNECTION, name)
        )
    if heuristics.is_secret_name(name):
        return not re.fullmatch(_ORDINARY_SETTING, value)
    return bool(detect.find(value.encode("utf-8", "replace"), eager=True))


def lines(context: Context) -> list[Line]:
    """What `env` prints. A made-up line stands for variables that only the agent's shell has."""
    known = (
        Line(f"{name}={value}", value if value and is_secret(name, context) else "")
        for name, value in context.env.items()
    )
    return [*known, ANY_VARIABLE]
