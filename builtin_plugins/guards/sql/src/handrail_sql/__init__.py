"""Judges the SQL that a call gives to a database."""

from handrail import Gate, hookimpl, lazy

requires = ("shell",)


@hookimpl
def handrail_gates() -> list[Gate]:
    rules = lazy("handrail_sql.gate:listed")
    return [Gate("sql", lazy("handrail_sql.gate:check"), timeout=15, rules=rules)]
