"""Readers for `find` and `fd`. They run the search against the real tree."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from functools import cache, partial
from itertools import dropwhile

from handrail import Unknown
from handrail_kit.file_classes import NOT_SEARCHED
from handrail_kit.observing import forbid_reuse
from handrail_kit.paths import split_root
from handrail_shell.call import Call
from handrail_shell.disk import ENTRIES
from handrail_shell.limits import MATCHES, TooMany
from handrail_shell.programs.find_expression import RUNNERS, Entry, Expression
from handrail_shell.programs.xargs import (
    ONE_BY_ONE,
    collapse_if_many,
    filled,
    run_each,
    with_placeholder,
)
from handrail_shell.values import Chosen, derived, unknown_paths_in

_VENDORED_ENTRIES = 10_000


def find(call: Call) -> None:
    words = list(dropwhile(partial(re.fullmatch, r"-[HLPEXsx]|-O\d"), call.argv[1:]))
    count = next((i for i, w in enumerate(words) if w[:1] == "-" or w in ("(", "!")), len(words))
    dialect = ["-regextype", "egrep"] if "-E" in call.argv[: len(call.argv) - len(words)] else []
    _search(call, words[:count] or ["."], dialect + words[count:])


def fd(call: Call) -> None:
    """Translate the options of `fd` into an expression of `find`."""
    pattern, *starts = call.operands or [""]
    tests = ["-mindepth", "1", "-maxdepth", call.value("-d", "--max-depth") or "999"]
    hidden = [] if call.has("-H", "--hidden", "-u") else [".?*"]
    for left_out in hidden + call.values("-E", "--exclude"):
        tests += ["(", "-name", left_out, "-prune", "-false", "-o", "!", "-name", left_out, ")"]
    if call.has("-g", "--glob"):
        tests += ["-name", pattern]
    elif pattern:
        name = pattern[1:] if pattern[0] == "^" else f"[^/]*{pattern}"
        tests += ["-regextype", "egrep", "-iregex", derived(pattern, f".*/({name})[^/]*")]
    if extensions := call.values("-e", "--extension"):
        tests += ["-iname", f"*.@({'|'.join(extensions)})"]
    if kinds := call.values("-t", "--type"):
        tests += ["-type", ",".join(kind[:1] for kind in kinds)]
    if call.rest:
        tests += ["-exec", *with_placeholder(call.rest), ";"]
    _search(call, starts or ["."], tests)


def _search(call: Call, starts: list[str], words: list[str]) -> None:
    expression = Expression(words)
    if expression.name == "*" and not isinstance(starts[0], Unknown):
        call.output.within = starts[0]

    @cache
    def walked() -> Expression:
        for start in starts:
            call.budget.spend(len(call.argv) + 8 * len(words))
            for place in call.places(start, follow=False):
                named = place == call.locate(start, follow=False)
                _walk(call, expression, start if named or not place else place)
        return expression

    def found_by(index: int) -> list[str]:
        return walked().actions[index].found

    for index, action in enumerate(expression.actions):
        if action.name == "-delete":
            for name in found_by(index):
                # `-delete` removes a folder only if the folder is empty.
                call.delete(name, recursive=isinstance(name, Unknown))
        elif action.name in RUNNERS:
            found = found_by(index) or [Chosen(f"{starts[0]}/{{}}")]
            _run_for(call, action.words, found, inside=action.name.endswith("dir"))
            if action.words[-1:] != ["+"]:
                call.succeeds_with.clear()  # With `;`, find succeeds even if the command fails.
        elif action.name.startswith("-f"):
            call.write(action.words[0])
        elif action.name != "-printf":
            call.output.names = partial(found_by, index)


def _walk(call: Call, expression: Expression, start: str) -> None:
    """Search below `start`. Vendored folders come last, so that the limits affect only them."""
    path = call.locate(start, follow="-L" in call.argv or "-H" in call.argv)
    is_whole_disk = path and split_root(path)[1] == "/" and expression.depths["-maxdepth"] > 2
    if not path or call.state.remote or is_whole_disk:
        _give_up(expression, start)
        return
    if not call.disk.exists(path):
        return
    if expression.reads_status:
        forbid_reuse(call.shell.context)  # Only the names and the types of entries are observed.
    roots = deque([(start, path, 0)])
    while roots:
        pending = deque([roots.popleft()])
        root, _, root_depth = pending[0]
        before = [len(action.found) for action in expression.actions]
        try:
            while pending:
                spelled, path, depth = pending.popleft()
                if _visit(call, expression, spelled, path, depth):
                    vendored = root_depth and not root.endswith("/.git")
                    names = call.disk.names(path, _VENDORED_ENTRIES if vendored else ENTRIES)
                    spelled, path = spelled.removesuffix("/"), path.removesuffix("/")
                    for name in names:
                        inner = (f"{spelled}/{name}", f"{path}/{name}", depth + 1)
                        (roots if name in NOT_SEARCHED.folders else pending).append(inner)
        except TooMany:
            for action, count in zip(expression.actions, before, strict=True):
                del action.found[count + ONE_BY_ONE :]
            _give_up(expression, root)
            if root_depth == 0:
                return


def _visit(call: Call, expression: Expression, spelled: str, path: str, depth: int) -> bool:
    """Test one entry, and return whether the search descends into it."""
    entry = Entry(spelled, path, call.disk.kind(path), [])
    if depth >= expression.depths["-mindepth"]:
        expression.test(entry, True)
    descends = entry.kind == "d" and depth < expression.depths["-maxdepth"]
    for action in entry.reached:
        action.found.append(Chosen(spelled))
        if action is expression.prune or ("rm" in action.words[:1] and _is_recursive(action.words)):
            descends = descends and spelled in (".", "./") and action is not expression.prune
        elif len(action.found) > MATCHES:
            raise TooMany
    return descends


def _is_recursive(words: list[str]) -> bool:
    return any(re.fullmatch("-[a-qs-z]*[rR][a-z]*", word) for word in words)


def _give_up(expression: Expression, folder: str) -> None:
    for action in expression.actions:
        action.found.append(unknown_paths_in(folder, f"**/{expression.name}"))


def _run_for(call: Call, words: list[str], found: list[str], *, inside: bool) -> None:
    command = words[:-1] if words[-1:] in ([";"], ["+"]) else words
    if not command:
        return
    if not inside:
        run_each(call, command, "{}", found, together=words[-1:] == ["+"])
        return
    for name in collapse_if_many(found):
        folder = None if isinstance(name, Unknown) else call.locate(posixpath.dirname(name) or ".")
        argv = filled(call, command, "{}", [call.locate(name, follow=False) or name])
        call.execute(argv, state=call.state._replace(cwds=(folder,)))
