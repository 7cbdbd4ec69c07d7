"""Judges the SQL that a call gives to a database."""

from handrail import Gate, hookimpl, lazy


@hookimpl
def handrail_gates() -> list[Gate]:
    return [Gate("sql", lazy("handrail_sql.gate:check"), timeout=15)]


@hookimpl
def handrail_needs() -> list[str]:
    return ["shell"]
