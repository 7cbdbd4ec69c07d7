"""Works out what `name=value`, `name+=value` and assignments to arrays set."""

from __future__ import annotations

from collections.abc import Sequence

from handrail import lazy_pattern
from handrail_kit.variable_names import may_be_secret
from handrail_shell.expansion import Expander
from handrail_shell.parameters import lookup, subscript
from handrail_shell.state import IN_FILE, Value
from handrail_shell.syntax import Word
from handrail_shell.values import Keyed, by_key, derived, join, unresolved

_ASSIGNMENT = lazy_pattern(r"([A-Za-z_]\w*)(\[[^]]*\])?(\+?)=")
_KEYED_ITEM = lazy_pattern(r"\[[^]]*\]=")
_KNOWN_KEY = lazy_pattern(r"\w*\[(\w[\w./-]*)\]=")


def assignment(expander: Expander, word: Word) -> dict[str, Value]:
    """The variable that a word sets, with its new value. Empty if the word is no assignment."""
    if "=" not in word.text or not (found := _ASSIGNMENT.match(word.text)):
        return {}
    name, index, appends = found.groups()
    if index or any(_KEYED_ITEM.match(item.text) for item in word.items or ()):
        kept = expander.charged(lookup(expander, name)) if index or appends else None
        return {name: _with_items(expander, name, kept or (), word.items or [word])}
    value: Value
    if word.items is not None:
        value = tuple(expander.arguments(word.items))
    else:
        text = expander.text(word)
        value = derived(text, text.partition("=")[2])
    if value and _is_secret_from_file(expander, name, str(value)):
        return {name: unresolved(f"${name}")}
    return {name: _appended(expander, name, value) if appends else value}


def _is_secret_from_file(expander: Expander, name: str, value: str = "") -> bool:
    """Such a value stays unknown, so that it cannot end up in a message or a log."""
    return IN_FILE in expander.io.calls and may_be_secret(name, value)


def _appended(expander: Expander, name: str, value: Value) -> Value:
    old = expander.charged(lookup(expander, name))
    if isinstance(old, tuple):
        return old + (value if isinstance(value, tuple) else (value,))
    if isinstance(value, tuple):
        return value
    if old is None:
        return unresolved(f"${name}")
    return join([old, value]) if old else value


def _with_items(expander: Expander, name: str, old: Value, words: Sequence[Word]) -> Value:
    """The array after `name[key]=value` or `name=([key]=value)`."""
    texts = [expander.text(word) for word in words]
    if not isinstance(old, tuple) or _is_secret_from_file(expander, name):
        return unresolved(f"${name}")
    items = by_key(old)
    for text in texts:
        if not (found := _KNOWN_KEY.match(text)):
            return unresolved(f"${name}")
        items[subscript(expander, found[1])] = derived(text, text[found.end() :])
    array = Keyed(items.values())
    array.keys = tuple(items)
    return array


def declared_words(expander: Expander, word: Word, assigned: dict[str, Value]) -> list[str]:
    """Expand an argument of `export` or `local`, and add any assignment in it to `assigned`.

    Unlike other arguments, an assignment is not split into words there.
    """
    if not (variable := assignment(expander, word)):
        return expander.arguments([word])
    assigned.update(variable)
    ((name, value),) = variable.items()
    return [name if isinstance(value, tuple) else join([f"{name}=", value])]
