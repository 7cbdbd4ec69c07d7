"""Decides whether a DELETE or an UPDATE reaches every row."""

from __future__ import annotations

from typing import Any

from sqlglot import exp
from sqlglot.optimizer.simplify import simplify


def unfiltered(statement: Any) -> list[tuple[str, str]]:
    """The verb and the table of each DELETE or UPDATE in it that has no effective WHERE."""
    found = []
    for change in statement.find_all(exp.Delete, exp.Update):
        where = change.args.get("where")
        joins = (join for join in change.find_all(exp.Join) if not join.parent_select)
        joined = any(join.args.get("on") and not join.side for join in joins)
        if _is_always_true(where.this) if where else not joined:
            table = change.this if isinstance(change.this, exp.Table) else change.find(exp.Table)
            found.append(
                (change.key, ".".join(p.name.lower() for p in table.parts) if table else "")
            )
    return found


def _is_always_true(condition: Any) -> bool:
    condition = condition.unnest()
    if isinstance(condition, exp.Or):
        return any(map(_is_always_true, condition.flatten()))
    if isinstance(condition, exp.And):
        return all(map(_is_always_true, condition.flatten()))
    if not condition.find(exp.Column, exp.Select, exp.Placeholder, exp.Parameter):
        return simplify(condition.copy()).sql().upper() not in ("FALSE", "0", "NULL")
    if isinstance(condition, exp.EQ | exp.GTE | exp.LTE) and condition.left == condition.right:
        return True
    if isinstance(condition, exp.Like | exp.ILike) and not condition.args.get("negate"):
        return bool(condition.expression.is_string and set(condition.expression.name) == {"%"})
    return _every_id(condition)


def _every_id(condition: Any) -> bool:
    """Whether it is a condition like `id > 0`, written only because a client demands a WHERE."""
    column = condition.find(exp.Column)
    if not column or column.name.lower() not in ("id", "rowid"):
        return False
    rest = condition.sql().replace(column.sql(), "id", 1).upper()
    tests = ("> 0", ">= 0", ">= 1", "> -1", "<> 0", "<> -1", "IS NOT NULL")
    return rest == "NOT ID IS NULL" or rest.removeprefix("ID ") in tests
