"""Reads Python, JavaScript, Ruby, Perl or PHP, and caches what it finds in files."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import NamedTuple

from tree_sitter import Node

from handrail import Context, Effect, HandrailError, Script, lazy_pattern
from handrail_code.modules import Stamps, changed_sources
from handrail_code.objects import Ended
from handrail_code.output import Output, Step
from handrail_code.parsing import parse
from handrail_code.perl import PerlWalker
from handrail_code.php import PhpWalker
from handrail_code.walker import Walker
from handrail_kit.observing import depend_on, is_lasting

_WALKERS = {"perl": PerlWalker, "php": PhpWalker}
_MOCKS = lazy_pattern(
    r"\b(unittest\.mock|import mock|from mock |mocker\.|monkeypatch\.|pyfakefs|sinon|proxyquire"
    r"|FakeFS"
    r"|(jest|vi)\.(mock|doMock|spyOn)\(|mock\.(method|module)\(|mock-fs|memfs|\.to receive\()"
)


class _Reading(NamedTuple):
    steps: list[Step]
    stamps: Stamps
    """The state of the other files and folders on which the steps depend."""


def read(script: Script, context: Context) -> Iterator[Effect]:
    out = Output(script, context)
    if script.file is None:
        _walk(script, context, out)
        return out.effects()
    changed = tuple(changed_sources(context))
    slot = _slot((_key(script, context, out), changed))
    if slot and all(depend_on(context, path) == was for path, was in slot[0].stamps.items()):
        out.steps = slot[0].steps
    elif _MOCKS.search(script.source):
        slot[:] = [_Reading([], {})]  # Its calls may not be real, so none of them is judged.
    else:
        stamps = _walk(script, context, out)
        # A stamp says nothing about the new content of a module that this call changes.
        will_hold = stamps.keys().isdisjoint(changed) and all(map(is_lasting, stamps.values()))
        slot[:] = [_Reading(out.steps, stamps)] if will_hold else []
    return out.effects()


def _key(script: Script, context: Context, out: Output) -> Hashable:
    place = (script.file, script.location, script.cwd, script.cwd_known, context.root)
    args = tuple((arg, type(arg)) for arg in script.args or ())
    variables = (tuple(script.env.items()), tuple(context.env.items()))
    return script.language, script.source, args, out.runs_tests, place, variables


@lru_cache(maxsize=256)  # More than the number of scripts that one task may run.
def _slot(key: Hashable) -> list[_Reading]:
    """A list that holds the cached reading for this key, once there is one."""
    return []


def _walk(script: Script, context: Context, out: Output) -> Stamps:
    """Record the code's steps in `out`. Returns the stamps of the files that it imports."""
    if script.language == "perl" and not find_spec("tree_sitter_perl"):
        out.opaque("Perl cannot be read on an Intel Mac")
        return {}
    walker = _WALKERS.get(script.language, Walker)(script, context, out)
    try:
        _walk_tree(walker, parse(script.language, script.source, script.file))
    except HandrailError:
        # The agent cannot split up a file that is past a limit, so what was read so far counts.
        if not (script.file and script.location):
            raise
    return walker.finder.stamps


def _walk_tree(walker: Walker, root: Node) -> None:
    script, out = walker.script, walker.out
    if root.has_error:
        out.opaque("it could not be parsed")
    origin = script.origin
    prints = script.language == "javascript" and origin and origin.has("-p", "--print", "-pe")
    walker.hoist(root.named_children)
    for statement in root.named_children:
        try:
            last = walker.value(statement)
        except RecursionError:
            out.opaque("it is nested too deeply to follow")
            continue
        if isinstance(last, Ended) and not root.has_error:
            break
        if prints:
            walker.call_listed("console.log", [walker.as_value(last)])
    with suppress(RecursionError):
        if out.runs_tests:
            walker.run_tests()
        else:
            walker.run_subcommands()
