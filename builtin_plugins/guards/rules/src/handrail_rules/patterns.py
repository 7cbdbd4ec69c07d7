"""The patterns of a rule: words, command lines and requests."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from handrail import Run, Send, cached_property
from handrail_kit.safe_regex import compile_re2

_SWITCHED_OFF = ("false", "none", "0")
GAP, END, FACT = "...", "$", "fact:"


@lru_cache(maxsize=8192)
def regex(pattern: str) -> re.Pattern[bytes]:
    try:
        return compile_re2(pattern.encode())
    except ValueError as error:
        raise ValueError(f"RE2 rejects the pattern '{pattern}': {error}") from None


def searches(pattern: str, text: str) -> bool:
    return bool(regex(pattern).search(text.encode(errors="replace")))


def line_spans(pattern: str, text: str) -> Iterable[tuple[int, int]]:
    """The first and last line of each match. `^` and `$` hold at every line."""
    data, line, position = text.encode(errors="replace"), 1, 0
    for found in regex(f"(?m){pattern}").finditer(data):
        start, end = found.span()
        line, position = line + data.count(b"\n", position, start), start
        yield line, line + data.count(b"\n", start, max(start, end - 1))


@lru_cache(maxsize=8192)
def _choices(word: str) -> list[str]:
    return [word] if word.startswith("re:") or "=re:" in word else word.split("|")


def _fits_choice(text: str, choice: str) -> bool:
    if choice.startswith("re:"):
        return bool(regex(choice[3:]).fullmatch(text.encode(errors="replace")))
    if "*" in choice:
        return fnmatchcase(text, choice.replace("[", "[[]").replace("?", "[?]"))
    return text == choice


def fits(text: str, word: str) -> bool:
    """Whether `text` is one of a word's choices, as in `rm|delete-*` or `re:(?i)flush.+`."""
    return any(_fits_choice(text, choice) for choice in _choices(word))


def _is_option(word: str) -> bool:
    return word.startswith("-") and word not in ("-", "--")


class Arguments:
    """One program's arguments. Matching works even if no table says which options take values."""

    def __init__(self, run: Run, *, script_read: bool = False) -> None:
        self.run = run
        self.facts = {**run.facts, "script_read": "true"} if script_read else run.facts

    @cached_property
    def options(self) -> list[tuple[str, str | None, str | None]]:
        """Each option that stands as a word: its name, its `=` value and the word after it."""
        args, found = self.run.args, []
        for position, word in enumerate(args):
            is_value = position and word in self.run.flags.get(args[position - 1], ())
            if word == "--" and not is_value:
                break
            if _is_option(word) and not is_value:
                name, equals, value = word.partition("=")
                following = args[position + 1] if position + 1 < len(args) else None
                found.append((name, value if equals else None, following))
        return found

    @cached_property
    def possible_values(self) -> set[str]:
        """Operands that may be the value of an option that no table knows."""
        flags = self.run.flags
        return {
            following
            for name, value, following in self.options
            if value is None and following is not None and not flags.get(name)
        }

    def has(self, word: str, *, bundled: bool) -> bool:
        """Whether an argument fits the word. With `bundled`, `-f` is also found in `-rf`."""
        return any(self._has(choice, bundled) for choice in _choices(word))

    def _has(self, choice: str, bundled: bool) -> bool:
        if choice.startswith(FACT):
            name, _, wanted = choice.removeprefix(FACT).partition("=")
            return name in self.facts and _fits_choice(self.facts[name], wanted or "*")
        if _is_option(choice):
            return self._has_option(choice, bundled)
        variables = (f"{name}={value}" for name, value in self.run.env.items())
        words = (*self.run.args, *variables) if "=" in choice else self.run.args
        return any(_fits_choice(word, choice) for word in words)

    def _has_option(self, choice: str, bundled: bool) -> bool:
        wanted, equals, wanted_value = choice.partition("=")
        spelled = [option for option in self.options if _fits_choice(option[0], wanted)]
        if equals:
            values = [value if value is not None else after for _, value, after in spelled]
            given = [*values, *self.run.flags.get(wanted, ())]
            return any(value is not None and _fits_choice(value, wanted_value) for value in given)
        if spelled:
            return (spelled[-1][1] or "").lower() not in _SWITCHED_OFF
        return bundled and wanted in self.run.flags

    def start_with(self, words: list[str]) -> bool:
        """Whether the operands begin with these words."""
        operands, places = self.run.operands, {0}
        for word in words:
            if word == END:
                return len(operands) in places
            if word == GAP:
                places = set(range(min(places), len(operands) + 1))
                continue
            # An operand that may be an option's value can be skipped.
            reached, may_skip = set(), False
            for place in range(min(places), len(operands)):
                if may_skip or place in places:
                    if fits(operands[place], word):
                        reached.add(place + 1)
                    may_skip = operands[place] in self.possible_values
            if not (places := reached):
                return False
        return True


class CommandPattern:
    """A line such as `docker compose down -v|--volumes !--dry-run`."""

    def __init__(self, line: str) -> None:
        words = line.split()
        self.env: list[tuple[str, str]] = []
        while words and "=" in words[0] and words[0].partition("=")[0].isidentifier():
            name, _, value = words.pop(0).partition("=")
            self.env.append((name, value))
        if not words or words[0][0] in "-+!" or words[0].startswith("re:"):
            raise ValueError(f"the pattern '{line}' does not begin with a program")
        self.programs, *rest = words
        if any("*" in name[:-1] or "/" in name for name in self.programs.split("|")):
            raise ValueError(f"in '{line}', name the program without a folder, and `*` last")
        self._exact_names = frozenset(self.programs.split("|"))
        self._prefixes = tuple(name[:-1] for name in self._exact_names if name.endswith("*"))
        self._sort_words(rest)

    def _sort_words(self, rest: list[str]) -> None:
        """Tell the words that may stand anywhere from the operands, whose order matters."""
        anywhere = [w for w in rest if w.startswith(("+", "!", FACT)) or _is_option(_choices(w)[0])]
        self.required = [w.removeprefix("+") for w in anywhere if w[0] != "!"]
        self.forbidden = [w[1:] for w in rest if w[0] == "!"]
        self.operands = [w for w in rest if w not in anywhere]

    @property
    def keys(self) -> list[tuple[str, str]]:
        """Index keys: every matching command has one of these programs with its operand, if any."""
        plain = [
            w for w in self.operands if w not in (GAP, END) and "*" not in w and "re:" not in w
        ]
        operands = plain[-1].split("|") if plain else [""]
        return [(program, operand) for program in self.programs.split("|") for operand in operands]

    def _names(self, run: Run) -> bool:
        """On a disk that ignores case, as macOS has by default, `Terraform` runs `terraform`."""
        spellings = (run.program, run.program.lower(), run.family)
        return not self._exact_names.isdisjoint(spellings) or run.program.startswith(self._prefixes)

    def matches(self, arguments: Arguments) -> bool:
        run = arguments.run
        return (
            self._names(run)
            and all(name in run.env and fits(run.env[name], value) for name, value in self.env)
            and arguments.start_with(self.operands)
            and all(arguments.has(word, bundled=True) for word in self.required)
            and not any(arguments.has(word, bundled=True) for word in self.forbidden)
        )


command_pattern = lru_cache(maxsize=8192)(CommandPattern)


def check_word(word: str) -> None:
    if word.lstrip("+!").startswith("re:") or "=re:" in word:
        regex(word.partition("re:")[2])


def check_command(line: str) -> None:
    command_pattern(line)
    for word in line.split():
        check_word(word)


def check_request(line: str) -> None:
    if len(line.split()) != 2:
        raise ValueError(f"'{line}' is not a method and an address, as in 'DELETE example.com/*'")
    for word in line.split():
        check_word(word)


def request_matches(line: str, send: Send) -> bool:
    """Addresses are compared without scheme, user and query."""
    methods, addresses = line.split()
    bare = send.destination.partition("?")[0].partition("#")[0].split("://", 1)[-1]
    host, slash, path = bare.partition("/")
    host = host.rpartition("@")[2]
    address = ((host if "$" in host else host.lower()) + slash + path).rstrip("/")
    listed = fits(address, addresses.removeprefix("!"))
    return fits(send.method.upper(), methods) and listed != addresses.startswith("!")
