"""The values of variables, and what `${...}` does to them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from copy import copy
from typing import TYPE_CHECKING

from handrail import Unknown, lazy_pattern
from handrail_kit.paths import is_absolute, portable
from handrail_kit.variable_names import SECRET_NAME
from handrail_shell.patterns import matches
from handrail_shell.recorder import Recorder
from handrail_shell.state import Value
from handrail_shell.syntax import Parameter
from handrail_shell.values import Chosen, Keyed, by_key, derived, join, streams_in, unresolved

if TYPE_CHECKING:
    from handrail_shell.expansion import Expander

_SUPPLIED = {"USER", "LOGNAME", "USERNAME"}
_NEVER_SUPPLIED = {"PWD", "OLDPWD", "_", "PATH"}
_SLICE = lazy_pattern(r" *(-?\d{1,9})(?:: *(-?\d{1,9}))?")
_LONGEST_TRIMMED = 512
_ZSH_MODIFIERS: dict[str, Callable[[str], str]] = {
    "h": lambda path: os.path.dirname(path) or ".",
    "t": os.path.basename,
    "r": lambda path: os.path.splitext(path)[0],
    "e": lambda path: os.path.splitext(path)[1][1:],
}


class Unset(Exception):
    """`${name:?}` met an empty value, so the command is not run."""


def lookup(recorder: Recorder, name: str) -> Value | None:
    """A variable's value, or None if it is not known."""
    state, context = recorder.state, recorder.shell.context
    if values := state.variables.get(name):
        return values[0] if len(values) == 1 else unresolved(f"${name}", streams=streams_in(values))
    if name == "PWD":
        return recorder.cwd and str(recorder.cwd)
    if name == "0":
        return "bash"
    if name == "#" or name.isdecimal():
        arguments = lookup(recorder, "@")
        if not isinstance(arguments, tuple):
            return None
        if name == "#":
            return str(len(arguments))
        return join(arguments[number - 1 : number]) if (number := int(name[:9])) else None
    if name == "HOME":
        return "~" if state.remote else portable(context.home)
    value = "" if state.remote else context.env.get(name, "")
    if name in _SUPPLIED or (is_absolute(value) and name not in _NEVER_SUPPLIED):
        return None if SECRET_NAME.search(name) else value or None
    return None


def expand_parameter(expander: Expander, parameter: Parameter) -> Value:
    value = expander.charged(_selected(expander, parameter))
    if parameter.prefix == "!" and type(value) in (str, Chosen) and str(value).isidentifier():
        named = copy(parameter)  # `${!name}` expands the variable whose name `name` holds.
        named.name, named.prefix = str(value), ""
        named.text = parameter.text.replace(f"!{parameter.name}", named.name, 1)
        return expand_parameter(expander, named)
    if parameter.operator.endswith(("-", "=", "?", "+")):
        return _defaulted(expander, parameter, value)
    argument = expander.text(parameter.argument) if parameter.argument.parts else ""
    if value is None or isinstance(argument, Unknown):
        return unresolved(parameter.text)
    if parameter.prefix == "!" and isinstance(value, tuple):
        return tuple(by_key(value))
    if parameter.prefix == "#" and not isinstance(value, Unknown):
        return str(len(value))
    if parameter.prefix:
        return unresolved(parameter.text)
    if not (parameter.operator or argument):
        return value
    return _transformed(expander, parameter, value, argument)


def _transformed(expander: Expander, parameter: Parameter, value: Value, argument: str) -> Value:
    """Apply an operator such as `%`, `//` or `:` to a string, or to each item of an array."""
    if parameter.operator == ":" and isinstance(value, tuple) and (bounds := _bounds(argument)):
        return (("", *value) if parameter.name in "@*" else value)[bounds]
    items = value if isinstance(value, tuple) else (value,)
    expander.budget.spend(len(argument) * sum(map(len, items)))
    if parameter.operator[:1] == "/":
        argument = _with_marked_separator(parameter, argument)
    changed = [_changed(item, parameter.operator, argument) for item in items]
    known = tuple(item for item in changed if item is not None)
    if len(known) < len(items):
        return unresolved(parameter.text, streams=streams_in(items))
    return known if isinstance(value, tuple) else known[0]


def _with_marked_separator(parameter: Parameter, argument: str) -> str:
    """In `${name/old/new}`, replace the slash after `old` with a NUL. `old` may hold `\\/`."""
    escaped = re.split(r"(?<!\\)/", parameter.argument.text)[0].count("/")
    pieces = argument.split("/")
    return "\0".join(("/".join(pieces[: escaped + 1]), "/".join(pieces[escaped + 1 :])))


def _selected(expander: Expander, parameter: Parameter) -> Value | None:
    """The variable's value, or the item of an array that the parameter selects."""
    name = parameter.name
    value = lookup(expander, "@" if name == "*" else name)
    index = name if name in "@*" else "0"
    if parameter.index:
        index = expander.text(parameter.index)
    if not isinstance(value, tuple) or index == "@":
        return value if index in ("0", "@", "*") else None
    if index == "*":
        return join(value, " ") if parameter.quoted and not parameter.prefix else value
    index = subscript(expander, index)
    if isinstance(value, Keyed):
        return by_key(expander.charged(value)).get(index)
    if not re.fullmatch(r"-?\d{1,9}", index):
        return None
    return join(value[int(index) : int(index) + 1 or None])


def subscript(recorder: Recorder, index: str) -> str:
    """Resolve an array index. In `list[i]`, a variable that holds a number needs no `$`."""
    number = lookup(recorder, index) if index.isidentifier() else None
    return number if isinstance(number, str) and number.isdecimal() else index


def _defaulted(expander: Expander, parameter: Parameter, value: Value | None) -> Value:
    """Expand `${name:-other}` and the forms with `=`, `?` and `+`."""
    name, sign = parameter.name, parameter.operator[-1]
    other = expander.text(parameter.argument)
    inherited = name in expander.shell.context.env or SECRET_NAME.search(name) or name[:1].isdigit()
    if value is None and (inherited or sign in "?+" or expander.state.remote):
        return unresolved(parameter.text)
    if isinstance(value, Unknown):
        return unresolved(parameter.text) if sign == "+" else value
    if sign == "+":
        return other if value else ""
    if value or (value is not None and parameter.operator[0] != ":" and not name.isdigit()):
        return value
    if sign == "?":
        raise Unset
    if sign == "=":
        expander.state = expander.state.assign({name: other})
    return other


def _bounds(argument: str) -> slice | None:
    if not (found := _SLICE.fullmatch(argument)):
        return None
    start, length = int(found[1]), found[2] and int(found[2])
    if not isinstance(length, int):
        return slice(start, None)
    return slice(start, length if length < 0 else start + length or None)


def _changed(value: str, operator: str, argument: str) -> str | None:
    if (
        isinstance(value, Unknown)
        or max(len(value), len(argument)) > _LONGEST_TRIMMED
        or not operator
    ):
        return None
    text: str | None = None
    if operator[0] in "#%":
        text = _trimmed(value, operator, argument)
    elif operator[0] == "/":
        text = _replaced(value, operator, argument)
    elif operator in ("^^", ",,"):
        text = value.upper() if operator == "^^" else value.lower()
    elif operator == ":" and (bounds := _bounds(argument)):
        text = value[bounds]
    elif operator == ":" and set(argument.split(":")) <= _ZSH_MODIFIERS.keys():
        text = value
        for letter in argument.split(":"):
            text = _ZSH_MODIFIERS[letter](text.rstrip("/"))
    return None if text is None else derived(value, text)


def _replaced(value: str, operator: str, argument: str) -> str | None:
    """`${name/old/new}`. With `//` every match is replaced, with `/#` or `/%` one at an end."""
    old, _, new = argument.partition("\0")
    if operator in ("/", "//"):
        is_literal = old and not re.search(r"[*?[]", argument)
        return value.replace(old, new, 1 if operator == "/" else -1) if is_literal else None
    rest = _trimmed(value, operator[1] * 2, old)
    if rest is None or (old and rest == value):
        return rest
    return new + rest if operator == "/#" else rest + new


def _trimmed(value: str, operator: str, pattern: str) -> str | None:
    if matches("", pattern) is None:
        return None
    longest_first = operator in ("##", "%%")
    for length in sorted(range(len(value) + 1), reverse=longest_first):
        cut = length if operator[0] == "#" else len(value) - length
        head, tail = value[:cut], value[cut:]
        if matches(head if operator[0] == "#" else tail, pattern):
            return tail if operator[0] == "#" else head
    return value
