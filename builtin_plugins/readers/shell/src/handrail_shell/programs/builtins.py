"""Readers for the shell's builtins, most of which change its state."""

from __future__ import annotations

import operator
import posixpath
import re
from collections import deque
from collections.abc import Sequence

from handrail import Unknown
from handrail_shell.call import Call
from handrail_shell.parameters import lookup
from handrail_shell.patterns import MAGIC
from handrail_shell.recorder import with_fresh_name
from handrail_shell.state import (
    ALTERNATIVES,
    LETTER_OPTIONS,
    LOCALS,
    OPTIONS,
    Outcome,
    State,
    UncertainCwd,
    Value,
)
from handrail_shell.values import (
    Stream,
    assignments,
    derived,
    join,
    prefix_of,
    streams_in,
    unresolved,
)


def variable(call: Call, name: str) -> Value | None:
    return call.env.get(name) or lookup(call, name)


def _without_output(call: Call, state: State) -> Outcome:
    call.output.text = ""
    return Outcome(state, state)


def assignment(call: Call) -> Outcome:
    call.output.text = ""
    may_fail = streams_in(call.env.values()) or not call.env
    return Outcome(call.state, call.state if may_fail else None)


def cd(call: Call) -> Outcome:
    state, stack = call.state, variable(call, "DIRSTACK")
    stack = stack if isinstance(stack, tuple) else ()
    here = call.cwd or unresolved("$PWD")
    target: Value | None = call.operands[0] if call.operands else variable(call, "HOME")
    if call.program == "popd":
        target, state = stack[-1] if stack else None, state.assign({"DIRSTACK": stack[:-1]})
    elif call.program == "pushd":
        state = state.assign({"DIRSTACK": (*stack[-ALTERNATIVES:], here)})
    elif target == "-":
        target = variable(call, "OLDPWD")
    call.output.text = ""
    folders = _folders(call, target) if isinstance(target, str) else [None]
    moved = state._replace(cwds=tuple(folders)).assign({"OLDPWD": here})
    certain = all(folder and call.disk.is_folder(folder) for folder in folders)
    return Outcome(moved, None if certain or state.remote else call.state)


def _folders(call: Call, target: str) -> Sequence[str | None]:
    if target in ("", ".") or isinstance(target, UncertainCwd):
        return [target if isinstance(target, UncertainCwd) else call.cwd]
    target = with_fresh_name(target)
    if isinstance(target, Unknown) and not prefix_of(target):
        return list(dict.fromkeys([None, call.cwd]))  # `cd` stays put if the value is empty.
    if ".." in target and not call.has("-P") and not isinstance(target, Unknown):
        target = posixpath.normpath(target)
    places = call.places(target)
    there = [place for place in places if place and call.disk.is_folder(place)] or places
    if len(there) > ALTERNATIVES:
        return [UncertainCwd(call.cwd)]
    return there


def declare(call: Call) -> Outcome:
    known = [word for word in call.operands if word.partition("=")[0].isidentifier()]
    names = assignments(known).keys()
    given = assignments(word for word in known if "=" in word or call.program == "local")
    state = call.state.assign({name: given[name] for name in given if name not in call.env})
    if call.program == "export" or call.has("-x"):
        state = state._replace(exported=state.exported.union(names) & state.variables.keys())
    elif isinstance(local := variable(call, LOCALS), tuple) and not call.has("-g"):
        state = state.assign({LOCALS: tuple({*local, *names} & state.variables.keys())})
    return _without_output(call, state) if call.operands else Outcome(state, state)


def unset(call: Call) -> Outcome:
    if call.has("-f"):
        call.budget.spend(len(call.state.functions) * len(call.operands))
        kept = {n: body for n, body in call.state.functions.items() if n not in call.operands}
        return _without_output(call, call.state._replace(functions=kept))
    return _without_output(call, call.state.assign(dict.fromkeys(call.operands, "")))


def read(call: Call) -> Outcome:
    """`read`, `mapfile` and `getopts` give variables values that depend on input."""
    stdin = call.disk.files.get(f"/dev/fd/{call.value('-u')}") if call.has("-u") else call.io.stdin
    names = [name for name in call.operands + call.values("-a") if name.isidentifier()]
    lines = stdin.lines() if stdin and names else None
    if lines is not None and call.program in ("mapfile", "readarray"):
        return _without_output(call, call.state.assign({names[0]: tuple(lines)}))
    if lines and len(lines) == 1 and not isinstance(lines[0], Unknown) and not call.has("-d", "-n"):
        return _without_output(call, call.state.assign(_fields(call, lines[0], names)))
    values = {name: (stdin or Stream()).as_unknown(f"${name}") for name in names or ["REPLY"]}
    return _without_output(call, call.state.assign(values))


def _fields(call: Call, line: str, names: list[str]) -> dict[str, Value]:
    separator = call.env.get("IFS", "").strip() or None
    if call.has("-a"):
        return {names[-1]: tuple(line.split(separator))}
    fields = [derived(line, field) for field in line.split(separator, len(names) - 1)]
    return dict(zip(names, fields + [""] * len(names), strict=False))


def let(call: Call) -> Outcome:
    names = {name for word in call.argv[1:] for name in re.findall(r"[A-Za-z_]\w*", word)}
    changed = names & call.state.variables.keys()
    return _without_output(
        call, call.state.assign({name: unresolved(f"${name}") for name in changed})
    )


def set_options(call: Call) -> Outcome:
    state, words = call.state, deque(call.argv[1:])
    while words and words[0][:1] in ("-", "+") and words[0] != "--":
        word = words.popleft()
        names = {LETTER_OPTIONS[letter] for letter in word if letter in LETTER_OPTIONS}
        if "o" in word and words:
            names.add(words.popleft())
        state = _switched(state, names, on=word[0] == "-")
    if words:
        if words[0] == "--":
            words.popleft()
        state = state.assign({"@": tuple(words)})
    return Outcome(state, state)


def shopt(call: Call) -> Outcome:
    names = set(call.operands if call.has("-s", "-u") else ())
    return _without_output(call, _switched(call.state, names, on=call.has("-s")))


def setopt(call: Call) -> Outcome:
    """zsh's `setopt` and `unsetopt`. Case and underscores in an option's name do not matter."""
    names = {word.lower().replace("_", "").replace("globdots", "dotglob") for word in call.operands}
    return _without_output(call, _switched(call.state, names, on=call.program == "setopt"))


def _switched(state: State, names: set[str], *, on: bool) -> State:
    return state._replace(
        options=state.options | (OPTIONS & names) if on else state.options - names
    )


def shift(call: Call) -> Outcome:
    arguments, count = variable(call, "@"), join(call.operands[:1]) or "1"
    if isinstance(arguments, tuple) and count.isdecimal():
        call.budget.spend(len(arguments))
        return _without_output(call, call.state.assign({"@": arguments[int(count[:9]) :]}))
    return _without_output(call, call.state.assign({"@": unresolved("$@")}))


def alias(call: Call) -> Outcome:
    call.budget.spend(len(call.state.aliases))
    aliases = assignments(str(word) for word in call.operands if "=" in word)
    return _without_output(call, call.state._replace(aliases={**call.state.aliases, **aliases}))


def leave(call: Call) -> Outcome | None:
    """`exit`, `return`, `break` and `continue`."""
    call.output.text = ""
    if call.program == "exit":
        if not re.fullmatch(r"[1-9]\d?", join(call.operands)):
            call.shell.successful_exits += 1
        return Outcome(None, None)
    collected = call.io.returns if call.program == "return" else call.io.breaks
    if collected is None:
        return None
    collected.append(call.state)
    return Outcome(None, None)


def evaluate(call: Call) -> Outcome:
    call.output.text = ""
    words = call.argv[2:] if call.argv[1:2] == ["--"] else call.argv[1:]
    return call.shell.source(join(words, " "), call.state, call.io, "eval")


def trap(call: Call) -> None:
    call.output.text = ""
    if len(call.operands) > 1 and call.operands[0] != "-":
        call.shell.traps.append((call.operands[0], call.state, call.io, call.shell.location))


def constant(call: Call) -> Outcome:
    """`true` and `false`. Even `true` can fail if it has a redirect."""
    call.output.text = ""
    works = call.program == "true"
    return Outcome(call.state if works else None, None if call.text == "true" else call.state)


def test(call: Call) -> Outcome | None:
    """`test` and `[`. If the result is certain, the branch that is not taken is not judged."""
    call.output.text = ""
    words = list(call.argv[1:] if call.program == "test" else call.argv[1:-1])
    negated = words[:1] == ["!"]
    unsure = any(isinstance(word, Unknown) for word in words)
    answer = None if unsure else _answer(call, words[1:] if negated else words)
    if answer is None:
        return None
    return Outcome(call.state, None) if answer != negated else Outcome(None, call.state)


def _answer(call: Call, words: list[str]) -> bool | None:
    match words:
        case ["-n" | "-z" as sign, text]:
            return bool(text) == (sign == "-n")
        case ["-e" | "-f" | "-r" | "-d" as sign, name] if not isinstance(call.cwd, UncertainCwd):
            # A missing file gives no answer, because an earlier program may yet create it.
            fits = sign == "-e" or call.is_folder(name) == (sign == "-d")
            return True if fits and call.exists(name) else None
        case ["-s", name] if not isinstance(call.cwd, UncertainCwd) and call.exists(name):
            return True if call.disk.text(call.disk.content(call.locate(name) or "")) else None
        case [left, "=" | "==" | "!=" as sign, right] if not MAGIC.search(right):
            return (left == right) == (sign != "!=")
        case [left, "-eq" | "-ne" | "-lt" | "-gt" | "-le" | "-ge" as sign, right]:
            if call.io.breaks is None and re.fullmatch(r"-?\d{1,18} -?\d{1,18}", f"{left} {right}"):
                return bool(getattr(operator, sign[1:])(int(left), int(right)))
    return None
