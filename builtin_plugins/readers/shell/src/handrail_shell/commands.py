"""Runs one simple command: its assignments, its words and its redirects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import reduce
from itertools import islice, product
from typing import TYPE_CHECKING

from handrail import FileEffect, Run, Unknown, lazy_pattern
from handrail.limits import NESTING, too_deep
from handrail_shell.call import Call
from handrail_shell.expansion import Expander
from handrail_shell.parameters import SECRET_NAME, lookup, subscript
from handrail_shell.redirects import Redirection
from handrail_shell.state import ALTERNATIVES, IN_FILE, LOCALS, Io, Outcome, State, Value, merge
from handrail_shell.syntax import Simple, Word
from handrail_shell.values import Keyed, by_key, derived, join, unresolved

if TYPE_CHECKING:
    from handrail_shell.interpreter import Shell

_ASSIGNMENT = lazy_pattern(r"([A-Za-z_]\w*)(\[[^]]*\])?(\+?)=")
_KEYED = lazy_pattern(r"\[[^]]*\]=")
_KNOWN_KEY = lazy_pattern(r"\w*\[(\w[\w./-]*)\]=")
_MENTION = lazy_pattern(r"\$\{?[#!]?(\w+|[@*])")
_DECLARING = {"export", "local", "declare", "typeset", "readonly"}


def variants(state: State, words: Sequence[Word]) -> Iterator[State]:
    """One state for each directory, and each value of the variables that the words use."""
    used = {
        "@" if name.isdigit() or name == "*" else name
        for word in (words if state.variables else ())
        if not word.plain
        for name in _MENTION.findall(word.text)
    }
    names = sorted(name for name in used if len(state.variables.get(name, ())) > 1)
    if not names and len(state.cwds) == 1:
        yield state
        return
    choices = list(islice(product(*(state.variables[n] for n in names)), ALTERNATIVES + 1))
    if len(choices) > ALTERNATIVES:
        choices[-1] = tuple(unresolved(f"${name}") for name in names)
    for cwd, values in product(state.cwds, choices):
        yield state._replace(cwds=(cwd,)).assign(dict(zip(names, values, strict=True)))


def run_simple(shell: Shell, node: Simple, state: State, io: Io) -> Outcome:
    words = [*node.words, *(redirect.target for redirect in node.redirects)]
    certain = shell.tired or (len(state.cwds) == 1 and not state.variables)
    if certain or len(states := list(variants(state, words))) == 1:
        return _run(shell, node, state, io)
    outcomes, seen = [], set[object]()
    for variant in states:
        start = len(shell.effects)
        outcomes.append(_run(shell, node, variant, io))
        # Only one variant really runs, so what several have in common happens once.
        keyed = [(_identity(effect), effect) for effect in shell.effects[start:]]
        shell.effects[start:] = [effect for key, effect in keyed if key not in seen]
        seen.update(key for key, _ in keyed)
    oks, failures = zip(*outcomes, strict=True)
    return Outcome(reduce(merge, oks), reduce(merge, failures))


def _identity(effect: object) -> object:
    if isinstance(effect, FileEffect):
        return type(effect), effect.path, effect.spelled, effect.within, getattr(effect, "text", "")
    if isinstance(effect, Run):
        return effect.program, effect.args, effect.cwd, effect.stdin, *effect.env.items()
    return effect


def _run(shell: Shell, node: Simple, state: State, io: Io) -> Outcome:
    words = node.words
    if words and words[0].text in state.aliases and f"alias {words[0].text}" not in io.calls:
        name = words[0].text
        text = join([state.aliases[name], node.text.replace(name, "", 1)])
        return shell.source(text, state, io, f"alias {name}")
    expander = Expander(shell, state, io)
    assigned: dict[str, Value] = {}
    count = 0
    while count < len(words) and (one := _assignment(expander, words[count])):
        assigned |= one
        expander.state = expander.state.assign(one)
        count += 1
    words = words[count:]
    if words:
        expander.state = state
    if words and words[0].text in _DECLARING:
        argv = [v for word in words for v in _declared(expander, word, assigned)]
    else:
        argv = expander.arguments(words)
    if not argv or argv[0] in _DECLARING:
        expander.state = expander.state.assign(assigned)
    redirection = Redirection(expander, node.redirects) if node.redirects else None
    state, io = expander.state, redirection.io if redirection else io
    env = {name: join(v, " ") if isinstance(v, tuple) else v for name, v in assigned.items()}
    call = None
    if argv and argv[0] in state.functions and not isinstance(argv[0], Unknown):
        outcome = Outcome(state, state)
        with shell.leniently(node.text, state) if shell.sourced and not io.calls else nullcontext():
            outcome = _call_function(shell, argv, state.assign(assigned), io)
    else:
        secret = IN_FILE in io.calls and any(map(SECRET_NAME.search, assigned))
        call = Call(shell, state, io, argv or [""], env, " ".join(argv) if secret else node.text)
        outcome = call.perform()
    if redirection:
        if not argv and not io.out[-1].text and io.stdin and not assigned:
            io.out.append(io.stdin)  # `$(< file)`
        redirection.finish(call.final.run if call else None)
    return outcome


def _assignment(expander: Expander, word: Word) -> dict[str, Value]:
    """The variable that a word sets, with its value. Empty for any other word."""
    if "=" not in word.text or not (found := _ASSIGNMENT.match(word.text)):
        return {}
    name, index, adds = found.groups()
    value: Value
    if index or any(_KEYED.match(item.text) for item in word.items or ()):
        kept = expander.paid_for(lookup(expander, name)) if index or adds else None
        return {name: _with_items(expander, name, kept or (), word.items or [word])}
    if word.items is not None:
        value = tuple(expander.arguments(word.items))
    else:
        text = expander.text(word)
        value = derived(text, text.partition("=")[2])
    old = expander.paid_for(lookup(expander, name)) if adds else None
    hidden = IN_FILE in expander.io.calls and value and SECRET_NAME.search(name)
    if hidden or (adds and old is None and isinstance(value, str)):
        value = unresolved(f"${name}")
    elif isinstance(old, tuple):
        value = old + (value if isinstance(value, tuple) else (value,))
    elif old and isinstance(value, str):
        value = join([old, value])
    return {name: value}


def _with_items(expander: Expander, name: str, old: Value, words: Sequence[Word]) -> Value:
    """An array after `name[key]=value` or `name=([key]=value)`."""
    texts = [expander.text(word) for word in words]
    if not isinstance(old, tuple) or (IN_FILE in expander.io.calls and SECRET_NAME.search(name)):
        return unresolved(f"${name}")
    items = by_key(old)
    for text in texts:
        if not (found := _KNOWN_KEY.match(text)):
            return unresolved(f"${name}")
        items[subscript(expander, found[1])] = derived(text, text[found.end() :])
    array = Keyed(items.values())
    array.keys = tuple(items)
    return array


def _declared(expander: Expander, word: Word, assigned: dict[str, Value]) -> list[str]:
    """After `export` and its kind, an assignment is not split into words."""
    if not (one := _assignment(expander, word)):
        return expander.arguments([word])
    assigned.update(one)
    ((name, value),) = one.items()
    return [name if isinstance(value, tuple) else join([f"{name}=", value])]


def _call_function(shell: Shell, argv: list[str], state: State, io: Io) -> Outcome:
    shell.step()
    name = argv[0]
    if len(io.calls) >= NESTING:
        raise too_deep()
    if name in io.calls and "&" in io.calls[io.calls.index(name) :]:
        shell.opaque("fork bomb", name, state)
        return Outcome(state, state)
    if io.calls.count(name) > 1:
        return Outcome(state, state)
    returns: list[State] = []
    inner = Io(io.out, io.stdin, io.wrappers, (*io.calls, name), returns)
    entered = state.assign({"@": tuple(argv[1:]), LOCALS: ()})
    end = shell.run(state.functions[name], entered, inner).either
    if not (end := reduce(merge, returns, end)):
        return Outcome(None, None)
    local = {"@", LOCALS}.union(*end.variables.get(LOCALS, ()))
    variables = {n: v for n, v in end.variables.items() if n not in local}
    end = end._replace(
        variables=variables | {n: v for n, v in state.variables.items() if n in local}
    )
    return Outcome(end, end)
