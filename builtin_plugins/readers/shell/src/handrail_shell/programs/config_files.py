"""Reads configuration files that show a program to be working on test data."""

from __future__ import annotations

from handrail import lazy_pattern
from handrail_shell.call import Call

_DATABASE = lazy_pattern(r"(?m)^(?:export )?(\w*(?:DATABASE|DB)_(?:UR[LI]|NAME|DATABASE)) *= *(.*)")
_TEST_NAME = lazy_pattern(r"""["']?(?:[^?#\s]*[/:])?((?:\w+[_-])?test[\w.-]*)(?:[?"'\s].*)?""")
_LONGEST_LINE = 1024


def text_of(call: Call, word: str) -> str | None:
    """The content of a configuration file, without recording a read of it."""
    path = call.on_disk(word)
    text = call.disk.text(call.disk.content(path)) if path else None
    call.budget.spend(len(text or ""))
    return text


def databases_for_tests(call: Call) -> dict[str, str]:
    """The database variables that a wrapper's env file sets, if they all name test databases.

    Each value is cut down to the database's name, because the rest may hold a password.
    """
    files = call.values_with_role("use")
    if len(files) != 1 or call.has("-c", "-v"):
        return {}
    names = {}
    for variable, value in _DATABASE.findall(text_of(call, files[0]) or ""):
        found = len(value) < _LONGEST_LINE and _TEST_NAME.fullmatch(value)
        # A variable that is already set wins over the file.
        settings = (call.env, call.state.variables, call.shell.context.env)
        if not found or any(variable in each for each in settings):
            return {}
        names[variable] = found[1]
    return names
