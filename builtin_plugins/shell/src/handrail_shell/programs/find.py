"""`find` and `fd`, searched against the real tree, and `xargs`, which takes such lists."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import deque
from functools import cache, partial

from handrail import Unknown
from handrail_shell.call import Call
from handrail_shell.disk import ENTRIES, MATCHES, VENDORED, TooMany
from handrail_shell.programs.find_tests import RUNNERS, Entry, Expression
from handrail_shell.programs.listing import somewhere_in
from handrail_shell.values import Chosen, Stream, chosen, derived, join, unresolved

_ONE_BY_ONE = 200
_VENDORED_ENTRIES = 10_000


def find(call: Call) -> None:
    words = list(call.argv[1:])
    while words and re.fullmatch(r"-[HLPEXsx]|-O\d", words[0]):
        del words[0]
    count = next((i for i, w in enumerate(words) if w[:1] == "-" or w in ("(", "!")), len(words))
    _search(call, words[:count] or ["."], words[count:])


def fd(call: Call) -> None:
    pattern, *starts = call.operands or [""]
    tests = ["-mindepth", "1"]
    if not call.has("-H", "--hidden", "-u"):
        tests += ["(", "-name", ".?*", "-prune", "-false", "-o", "!", "-name", ".?*", ")"]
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
        command = call.rest + ["{}"] * (not any("{" in word for word in call.rest))
        tests += ["-exec", *command, ";"]
    _search(call, starts or ["."], tests)


def _search(call: Call, starts: list[str], words: list[str]) -> None:
    expression = Expression(words)
    if expression.name == "*" and not isinstance(starts[0], Unknown):
        call.output.within = starts[0]

    @cache
    def walked() -> Expression:
        for start in starts:
            for place in call.places(start, follow=False):
                named = place == call.locate(start, follow=False)
                _walk(call, expression, start if named or not place else place)
        return expression

    def found_by(index: int) -> list[str]:
        return walked().actions[index].found

    for index, action in enumerate(expression.actions):
        if action.name == "-delete":
            for name in found_by(index):
                # It takes a folder only once that is empty.
                call.delete(name, recursive=isinstance(name, Unknown))
        elif action.name in RUNNERS:
            found = found_by(index) or [Chosen(f"{starts[0]}/{{}}")]
            _run_for(call, action.words, found, inside=action.name.endswith("dir"))
        elif action.name.startswith("-f"):
            call.write(action.words[0])
        elif action.name != "-printf":
            call.output.names = partial(found_by, index)


def _walk(call: Call, expression: Expression, start: str) -> None:
    """Vendored folders come last, so that running out of budget blurs only them."""
    path = call.locate(start, follow="-L" in call.argv or "-H" in call.argv)
    if not path or call.state.remote:
        _give_up(expression, start)
        return
    if not call.disk.exists(path):
        return
    roots = deque([(start, path, 0)])
    while roots:
        pending = deque([root := roots.popleft()])
        before = [len(action.found) for action in expression.actions]
        try:
            while pending:
                spelled, path, depth = pending.popleft()
                if _visit(call, expression, spelled, path, depth):
                    vendored = root[2] and not root[0].endswith("/.git")
                    names = call.disk.names(path, _VENDORED_ENTRIES if vendored else ENTRIES)
                    spelled, path = spelled.removesuffix("/"), path.removesuffix("/")
                    for name in names:
                        inner = (f"{spelled}/{name}", f"{path}/{name}", depth + 1)
                        (roots if name in VENDORED else pending).append(inner)
        except TooMany:
            for action, count in zip(expression.actions, before, strict=True):
                del action.found[count + _ONE_BY_ONE :]
            _give_up(expression, root[0])
            if root[2] == 0:
                return


def _visit(call: Call, expression: Expression, spelled: str, path: str, depth: int) -> bool:
    """Test one entry, and say whether to go into it."""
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
    return any(re.fullmatch("-[a-z]*[rR][a-z]*", word) for word in words)


def _give_up(expression: Expression, folder: str) -> None:
    for action in expression.actions:
        action.found.append(somewhere_in(folder, f"**/{expression.name}"))


def _run_for(call: Call, words: list[str], found: list[str], *, inside: bool) -> None:
    command = words[:-1] if words[-1:] in ([";"], ["+"]) else words
    if not inside:
        _run_each(call, command, "{}", found, together=words[-1:] == ["+"])
        return
    for name in _affordable(found):
        folder = None if isinstance(name, Unknown) else call.locate(posixpath.dirname(name) or ".")
        filled = _filled(command, "{}", [call.locate(name, follow=False) or name])
        if filled:
            call.execute(filled, state=call.state._replace(cwds=(folder,)))


def _affordable(items: list[str]) -> list[str]:
    if len(items) <= _ONE_BY_ONE:
        return items
    common = posixpath.commonprefix([getattr(item, "prefix", item) for item in items])
    return [unresolved(f"{common}*", common or "./", bulk=True)]


def _run_each(call: Call, command: list[str], mark: str, items: list[str], together: bool) -> None:
    if not command:
        return
    many = len(items) > _ONE_BY_ONE and all(word == mark or mark not in word for word in command)
    if together or many or not any(mark in word for word in command):
        call.execute(_filled(command, mark, items) or command)
        return
    for item in _affordable(items):
        call.execute(_filled(command, mark, [item]))


def _filled(command: list[str], mark: str, items: list[str]) -> list[str]:
    words = []
    for word in command:
        if word == mark:
            words += items
        elif mark in word and items:
            pieces = [derived(word, piece) if piece else "" for piece in word.split(mark)]
            words.append(join([bit for piece in pieces for bit in (items[0], piece)][1:]))
        else:
            words.append(word)
    return words


def _items(stream: Stream, *, whole_lines: bool) -> list[str]:
    lines = stream.lines()
    if lines is None:
        lines = [stream.as_unknown("$(input)")]
    return [chosen(item) for line in lines for item in ([line] if whole_lines else _words(line))]


def _words(line: str) -> list[str]:
    if isinstance(line, Unknown):
        return [line]
    try:
        return shlex.split(line) if re.search("['\"\\\\]", line) else line.split()
    except ValueError:
        return line.split()


def xargs(call: Call) -> None:
    command = call.operands + call.rest or ["echo"]
    mark = call.value("-I", "-J", "-i", "--replace") or (
        "{}" if call.has("-i", "--replace") else ""
    )
    source = call.value("-a", "--arg-file")
    stream = call.input(source or "-")
    items = _items(stream, whole_lines=bool(mark) or call.has("-0", "--null", "-d"))
    call.io = call.io._replace(stdin=_runs_only(stream))
    if mark:
        _run_each(call, command, mark, items or [Chosen(mark)], together=False)
    else:
        singly = "1" in call.values("-n", "--max-args", "-L") and bool(items)
        _run_each(call, [*command, "\0"], "\0", items, together=not singly)


def _runs_only(stream: Stream) -> Stream:
    """The command gets no input, but its arguments still come from those programs."""
    empty = Stream("")
    empty.runs = stream.runs
    return empty


def parallel(call: Call) -> None:
    words = call.operands + call.rest
    cut = words.index(":::") if ":::" in words else len(words)
    command, given = words[:cut], [word for word in words[cut:] if word != ":::"]
    items = [*map(chosen, given)] or _items(call.input(), whole_lines=True)
    if not command:
        for item in items:
            call.shell_out(item, stdin=False)
        return
    command += ["{}"] * (not any("{" in word for word in command))
    if " " in command[0]:
        command = ["sh", "-c", join(command, " ")]
    _run_each(call, command, "{}", items or [Chosen("{}")], together=False)
