"""Runs one simple command: its assignments, its words and its redirects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice, product
from typing import TYPE_CHECKING

from handrail import FileEffect, Run, Unknown, lazy_pattern
from handrail.limits import NESTING, too_deep
from handrail_kit.variable_names import SECRET_NAME
from handrail_shell.assignments import assignment, declared_words
from handrail_shell.call import Call
from handrail_shell.drafts import Draft
from handrail_shell.expansion import Expander
from handrail_shell.redirects import Redirection
from handrail_shell.state import ALTERNATIVES, IN_FILE, LOCALS, Io, Outcome, State, Value, merge
from handrail_shell.syntax import Simple, Word
from handrail_shell.values import join, unresolved

if TYPE_CHECKING:
    from handrail_shell.interpreter import Shell

_VARIABLE_USE = lazy_pattern(r"\$\{?[#!]?(\w+|[@*])")
_DECLARING = {"export", "local", "declare", "typeset", "readonly"}


def variants(state: State, words: Sequence[Word]) -> Iterator[State]:
    """One state for each possible directory and each value of the variables that the words use."""
    used = _variables_in(words) if state.variables else set()
    names = sorted(name for name in used if len(state.variables.get(name, ())) > 1)
    if not names and len(state.cwds) == 1:
        yield state
        return
    choices = list(islice(product(*(state.variables[n] for n in names)), ALTERNATIVES + 1))
    if len(choices) > ALTERNATIVES:
        choices[-1] = tuple(unresolved(f"${name}") for name in names)
    for cwd, values in product(state.cwds, choices):
        yield state._replace(cwds=(cwd,)).assign(dict(zip(names, values, strict=True)))


def _variables_in(words: Sequence[Word]) -> set[str]:
    return {
        "@" if name.isdigit() or name == "*" else name
        for word in words
        if not word.plain
        for name in _VARIABLE_USE.findall(word.text)
    }


def run_simple(shell: Shell, node: Simple, state: State, io: Io) -> Outcome:
    outer, shell.location = shell.location, node.location or shell.location
    try:
        return _run_variants(shell, node, state, io)
    finally:
        shell.location = outer


def _run_variants(shell: Shell, node: Simple, state: State, io: Io) -> Outcome:
    words = [*node.words, *(redirect.target for redirect in node.redirects)]
    single = shell.past_unroll_limit or (len(state.cwds) == 1 and not state.variables)
    if single or len(states := list(variants(state, words))) == 1:
        return _run(shell, node, state, io)
    outcomes, seen = [], set[object]()
    for variant in states:
        start = len(shell.effects)
        outcomes.append(_run(shell, node, variant, io))
        # Only one variant really runs, so an effect that several of them share is kept once.
        keyed = [(_identity(effect), effect) for effect in shell.effects[start:]]
        shell.effects[start:] = [effect for key, effect in keyed if key not in seen]
        seen.update(key for key, _ in keyed)
    oks, failures = zip(*outcomes, strict=True)
    ok = reduce(merge, oks)
    # The variants are readings of one command, so its success counts for each of them.
    for each in filter(None, oks):
        ok = ok.after_success_of(each.history.succeeded)
    return Outcome(ok, reduce(merge, failures))


def _identity(effect: Draft) -> object:
    if issubclass(effect.kind, FileEffect):
        return effect.kind, *map(effect.get, ("path", "spelled", "within", "text"))
    if effect.kind is Run:
        return *map(effect.get, ("program", "args", "cwd", "stdin")), *effect.get("env").items()
    return effect


def _run(shell: Shell, node: Simple, state: State, io: Io) -> Outcome:
    name = node.words[0].text if node.words else ""
    if name in state.aliases and f"alias {name}" not in io.calls:
        text = join([state.aliases[name], node.text.replace(name, "", 1)])
        return shell.source(text, state, io, f"alias {name}")
    expander = Expander(shell, state, io)
    argv, assigned = _expand(expander, node.words)
    redirection = Redirection(expander, node.redirects) if node.redirects else None
    state, io = expander.state, redirection.io if redirection else io
    run = None
    if argv and argv[0] in state.functions and not isinstance(argv[0], Unknown):
        outcome = _call_within_limits(shell, node, argv, state.assign(assigned), io)
    else:
        call = Call(shell, state, io, argv or [""], _as_text(assigned), node.text)
        if IN_FILE in io.calls and any(map(SECRET_NAME.search, assigned)):
            call.text = " ".join(argv)  # The command's text would show a secret from the file.
        outcome, run = call.perform(), call.final.run
    if redirection:
        if not argv and not assigned and io.stdin and not io.out[-1].text:
            io.out.append(io.stdin)  # `$(< file)` gives the file's content.
        redirection.finish(run)
    if not argv and outcome.ok:  # `X=$(command)` succeeds only if the command does.
        return Outcome(outcome.ok.after_success_of(expander.last_substitution), outcome.failed)
    return outcome


def _expand(expander: Expander, words: Sequence[Word]) -> tuple[list[str], dict[str, Value]]:
    """The command's words after expansion, and the variables that it assigns."""
    before = expander.state
    assigned: dict[str, Value] = {}
    count = 0
    while count < len(words) and (variable := assignment(expander, words[count])):
        assigned |= variable
        expander.state = expander.state.assign(variable)
        count += 1
    words = words[count:]
    if words:  # In `A=1 echo $A`, the assignment does not affect the expansion of the words.
        expander.state = before
    if words and words[0].text in _DECLARING:
        argv = [value for word in words for value in declared_words(expander, word, assigned)]
    elif words and words[0].text == "noglob":  # zsh's modifier for one command.
        expander.state = before._replace(options=before.options | {"noglob"})
        argv = expander.arguments(words)
        expander.state = expander.state._replace(options=before.options)
    else:
        argv = expander.arguments(words)
    if not argv or argv[0] in _DECLARING:
        expander.state = expander.state.assign(assigned)
    return argv, assigned


def _as_text(variables: dict[str, Value]) -> dict[str, str]:
    return {name: join(v, " ") if isinstance(v, tuple) else v for name, v in variables.items()}


def _call_within_limits(
    shell: Shell, node: Simple, argv: list[str], state: State, io: Io
) -> Outcome:
    """Call a function. If it may come from a sourced file, the limits for files apply to it."""
    if not shell.sourced or io.calls:
        return _call_function(shell, argv, state, io)
    with shell.file_limits(node.text, state):
        return _call_function(shell, argv, state, io)
    return Outcome(state, state)


def _call_function(shell: Shell, argv: list[str], state: State, io: Io) -> Outcome:
    shell.step()
    name = argv[0]
    if len(io.calls) >= NESTING:
        raise too_deep()
    if name in io.calls and "&" in io.calls[io.calls.index(name) :]:
        shell.opaque("fork bomb", name, state)
        return Outcome(state, state)
    if io.calls.count(name) > 1:  # Recursion is followed for one level.
        return Outcome(state, state)
    returns: list[State] = []
    inner = Io(io.out, io.stdin, io.wrappers, (*io.calls, name), returns)
    entered = state.assign({"@": tuple(argv[1:]), LOCALS: ()})
    body = shell.run(state.functions[name], entered, inner)
    if not (end := reduce(merge, returns, body.either)):
        return Outcome(None, None)
    local = {"@", LOCALS}.union(*end.variables.get(LOCALS, ()))
    kept = {n: values for n, values in end.variables.items() if n not in local}
    restored = {n: values for n, values in state.variables.items() if n in local}
    end = end._replace(variables=kept | restored)
    on_success = reduce(merge, returns, body.ok) or end
    return Outcome(end._replace(history=on_success.history), end)
