"""Decides whether a DELETE or an UPDATE reaches every row."""

from __future__ import annotations

import re
from typing import Any

from sqlglot import exp
from sqlglot.optimizer.simplify import simplify

_MOST_ALTERNATIVES = 8
_ID_TESTS = (
    r"NOT ID IS NULL|ID (IS NOT NULL|>=? (0|-\d+)|>= 1|<> (0|-\d+|''|'[0-]+')|<=? 9{7,})"
    r"|ID BETWEEN (-\d+|[01]) AND 9{6,}"
)
_CREATION_TESTS = (
    r"NOT CREATED IS NULL|CREATED (IS NOT NULL|<=? (NOW\(\)|CURRENT_TIMESTAMP(\(\))?)"
    r"|<=? '(2[1-9]|[3-9]\d)\d\d-[^']*'|>=? '(0|1[0-8]|19[0-7])[^']*')"
)


def unfiltered(statement: Any) -> list[tuple[str, str]]:
    """The verb and the table of each DELETE or UPDATE in it that has no effective WHERE."""
    found = []
    for change in statement.find_all(exp.Delete, exp.Update):
        where = change.args.get("where")
        joins = (join for join in change.find_all(exp.Join) if not join.parent_select)
        joined = any(join.args.get("on") and not join.side for join in joins)
        if _spares_nothing(change, where.this) if where else not joined:
            table = change.this if isinstance(change.this, exp.Table) else change.find(exp.Table)
            found.append(
                (change.key, ".".join(p.name.lower() for p in table.parts) if table else "")
            )
    return found


def _spares_nothing(change: Any, condition: Any) -> bool:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return all(_spares_nothing(change, part) for part in condition.flatten())
    if isinstance(condition, exp.Or):
        parts = [part.unnest() for part in condition.flatten()]
        return _are_opposites(parts) or any(_spares_nothing(change, part) for part in parts)
    return (
        _is_always_true(condition)
        or _selects_own_table(change, condition)
        or _skips_only_erased_rows(change, condition)
    )


def _are_opposites(parts: list[Any]) -> bool:
    """Whether one condition is the negation of another, as in `a IS NULL OR a IS NOT NULL`."""
    if len(parts) > _MOST_ALTERNATIVES:
        return False
    written = {_normal_form(part) for part in parts}
    return any(_normal_form(exp.not_(part)) in written for part in parts)


def _normal_form(condition: Any) -> str:
    text = simplify(condition.copy()).sql()
    return re.sub(r"^NOT \(?(.*) IS NULL\)?$", r"\1 IS NOT NULL", text)


def _selects_own_table(change: Any, condition: Any) -> bool:
    """Whether it is like `id IN (SELECT id FROM the_same_table)`, or an EXISTS of that kind."""
    query = condition.args.get("query") if isinstance(condition, exp.In) else None
    if isinstance(condition, exp.Exists):
        query = condition.this
    select = query and query.unnest()
    if not isinstance(select, exp.Select) or not isinstance(change.this, exp.Table):
        return False
    where = select.args.get("where")
    narrows = any(select.args.get(part) for part in ("limit", "offset", "joins", "group", "having"))
    if narrows or (where and not _is_always_true(where.this)):
        return False
    if any(table.name.lower() != change.this.name.lower() for table in select.find_all(exp.Table)):
        return False
    if isinstance(condition, exp.Exists):
        return True
    columns = [each.name for each in select.expressions if isinstance(each, exp.Column)]
    return columns == [condition.this.name] and len(list(select.find_all(exp.Select))) == 1


def _skips_only_erased_rows(change: Any, condition: Any) -> bool:
    """Whether it is like `SET a = NULL WHERE a IS NOT NULL`, which erases every value of `a`."""
    if isinstance(condition, exp.Not) and isinstance(condition.this, exp.Is):
        test = condition.this
    elif isinstance(condition, exp.NEQ | exp.NullSafeNEQ) or condition.args.get("negate"):
        test = condition
    else:
        return False
    return any(
        isinstance(assignment, exp.EQ)
        and assignment.this.name == test.this.name
        and assignment.expression == test.expression
        for assignment in change.expressions
    )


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
    if isinstance(condition, exp.GTE) and isinstance(condition.left, exp.Length):
        return bool(condition.right.sql() == "0")
    return _every_id(condition) or _every_row_so_far(condition)


def _every_id(condition: Any) -> bool:
    """Whether it is a condition like `id > 0`, written only because a client demands a WHERE."""
    column = condition.find(exp.Column)
    if not column or column.name.lower() not in ("id", "rowid"):
        return False
    rest = condition.sql().replace(column.sql(), "id", 1).upper()
    return bool(re.fullmatch(_ID_TESTS, rest))


def _every_row_so_far(condition: Any) -> bool:
    """Whether it is like `created_at < now()`, which holds for every row that exists."""
    column = condition.find(exp.Column)
    if not column or not re.fullmatch(r"(?i)(created|inserted)_?(at|on)?", column.name):
        return False
    rest = condition.sql().replace(column.sql(), "created", 1).upper()
    return bool(re.fullmatch(_CREATION_TESTS, rest))
