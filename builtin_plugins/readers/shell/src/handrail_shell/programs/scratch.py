"""Settings files that point a program at things kept for tests.

What they show goes into the run's variables, where the rule packs look for such names.
"""

from __future__ import annotations

import posixpath
import re

from handrail import lazy_pattern
from handrail_shell.call import Call
from handrail_shell.values import amend

_DATABASE = lazy_pattern(r"(?m)^(?:export )?(\w*(?:DATABASE|DB)_(?:UR[LI]|NAME|DATABASE)) *= *(.*)")
_TEST_NAME = lazy_pattern(r"""["']?(?:[^?#\s]*[/:])?((?:\w+[_-])?test[\w.-]*)(?:[?"'\s].*)?""")
_VOLUMES = lazy_pattern(r"(?ms)^volumes:(.*?)(?=^\w|\Z)")
_BORROWS = lazy_pattern(r"\b(name|include|extends):")
_LONGEST_LINE = 1024


def _text(call: Call, word: str) -> str | None:
    path = call.on_disk(word)
    text = call.disk.text(call.disk.content(path)) if path else None
    call.budget.spend(len(text or ""))
    return text


def databases_for_tests(call: Call) -> dict[str, str]:
    """The databases that a wrapper's env file sets, if all are for tests. Only names are kept."""
    files = call.given_as("use")
    if len(files) != 1 or call.has("-c", "-v"):
        return {}
    names = {}
    for variable, value in _DATABASE.findall(_text(call, files[0]) or ""):
        found = len(value) < _LONGEST_LINE and _TEST_NAME.fullmatch(value)
        # A variable that is already set wins over the file.
        settings = (call.env, call.state.variables, call.shell.context.env)
        if not found or any(variable in each for each in settings):
            return {}
        names[variable] = found[1]
    return names


def compose_down(call: Call) -> None:
    """A Compose file that shares no volume with its neighbours counts as a project of its name."""
    files = call.values("-f", "--file")
    if len(files) != 1 or not (call.run and (path := call.on_disk(files[0]))):
        return
    folder, text = posixpath.dirname(path), _text(call, path)
    if _BORROWS.search(text or "") or (text is None and call.exists(path)):
        return
    neighbours = {f"{folder}/{name}" for name in call.disk.glob(folder, "*compose*.y*ml")} - {path}
    if not any(_volumes(text) & _volumes(_text(call, other)) for other in neighbours):
        name = "-".join(files[0].split("/")[-2:])
        amend(call.run, env={"COMPOSE_PROJECT_NAME": name, **call.run.env})


def _volumes(text: str | None) -> set[str]:
    return set(re.findall(r"[\w.-]+", "".join(_VOLUMES.findall(text or "")))) - {"driver", "local"}
