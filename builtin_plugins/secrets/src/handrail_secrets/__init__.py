"""Keeps credentials out of files, commits, logs and the model's context."""

from handrail import hookimpl, lazy

_redact = lazy("handrail_secrets.detect:redact")


@hookimpl
def handrail_redact(text: str) -> str:
    return str(_redact(text))
