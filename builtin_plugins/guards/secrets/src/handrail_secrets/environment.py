"""Which variables are secret."""

from __future__ import annotations

import re

from handrail import Context
from handrail_secrets import detect, looks
from handrail_secrets.settings import Secrets
from handrail_secrets.sieve import ANY_VARIABLE, Line

_CONNECTION = r"(DATABASE|DB|POSTGRES\w*|MYSQL|MONGO\w*|REDIS|AMQP)_UR[LI]$|CONNECTION_STRING"
_MERE_SETTING = r"(?i)\d{1,5}|true|false|[~/].*/.*"


def is_secret(name: str, context: Context) -> bool:
    value = context.env.get(name)
    if name in ("GOOGLE_APPLICATION_CREDENTIALS", *context.settings(Secrets).allow_variables):
        return False
    if not value:
        return name.isupper() and bool(looks.is_secret_name(name) or re.search(_CONNECTION, name))
    if looks.is_secret_name(name):
        return not re.fullmatch(_MERE_SETTING, value)
    return bool(detect.find(value.encode("utf-8", "replace"), eager=True))


def lines(context: Context) -> list[Line]:
    """The agent's shell may have more variables than its hook, so one line stands for those."""
    known = (
        Line(f"{name}={value}", value if value and is_secret(name, context) else "")
        for name, value in context.env.items()
    )
    return [*known, ANY_VARIABLE]
