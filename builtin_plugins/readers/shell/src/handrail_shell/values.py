"""What words expand to, and what flows between programs."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from handrail import Read, Run, Unknown
from handrail.limits import PATH_LENGTH
from handrail_shell.limits import LONGEST_VALUE

_NEAREST_RUNS = 32


class Chosen(str):
    """A value that a glob, a search or a loop chose."""

    pattern = ""


class Keyed(tuple[str, ...]):
    """An array whose items were set by key or index."""

    keys: tuple[str, ...] = ()


def by_key(array: tuple[str, ...]) -> dict[str, str]:
    keys = array.keys if isinstance(array, Keyed) else map(str, range(len(array)))
    return dict(zip(keys, array, strict=True))


class Unresolved(Unknown):
    """An unknown value, with what is known about it."""

    prefix = ""
    """The text that it starts with. For a path, that names a folder which holds it."""
    bulk = False
    whole = True
    """Whether no part of it is literal text."""
    streams: Sequence[Stream] = ()
    """The output that it is made of."""


def unresolved(
    spelling: str, prefix: str = "", streams: Sequence[Stream] = (), *, bulk: bool = False
) -> Unresolved:
    value = Unresolved(spelling)
    value.prefix, value.streams, value.bulk = prefix, streams, bulk
    return value


def somewhere_in(folder: str, name: str = "*") -> str:
    """Stands for any number of paths below a folder."""
    known = prefix_of(folder) if isinstance(folder, Unknown) else f"{folder}/"
    return unresolved(f"{folder.rstrip('/')}/{name}", known, bulk=True)


def prefix_of(value: str) -> str:
    """The known start of an unknown value."""
    return value.prefix if isinstance(value, Unresolved) else ""


def chosen(value: str) -> str:
    """The value as one of many that a loop or a list goes through."""
    if isinstance(value, Unknown):
        return unresolved(value, prefix_of(value), streams_in([value]), bulk=True)
    return value if isinstance(value, Chosen) else Chosen(value)


def is_bulk(value: str) -> bool:
    return isinstance(value, Chosen) or (isinstance(value, Unresolved) and value.bulk)


def streams_in(values: Iterable[object]) -> list[Stream]:
    return [stream for v in values if isinstance(v, Unresolved) for stream in v.streams]


def join(values: Sequence[str], separator: str = "") -> str:
    """Like `str.join`, but what is unknown or chosen stays so."""
    if len(values) == 1:
        return values[0]
    text, bulk = separator.join(values), any(map(is_bulk, values))
    for index, value in enumerate(values):
        if isinstance(value, Unknown):
            prefix = separator.join([*values[:index], prefix_of(value)])
            joined = unresolved(text, prefix, streams_in(values)[-_NEAREST_RUNS:], bulk=bulk)
            joined.whole = text.strip() == value and getattr(value, "whole", True)
            return joined
    return Chosen(text) if bulk else text


def derived(value: str, text: str) -> str:
    """`text`, a part of `value`, as unknown or as chosen as that is."""
    if isinstance(value, Unresolved):
        cut = len(value) - len(text) if value.endswith(text) else 0
        if cut and len(text) == 0:
            return text
        part = unresolved(text, value.prefix[cut:], value.streams, bulk=value.bulk)
        part.whole = value.whole
        return part
    return type(value)(text)


def assignments(words: Iterable[str]) -> dict[str, str]:
    """The names and values of `name=value` words."""
    return {word.partition("=")[0]: derived(word, word.partition("=")[2]) for word in words}


def split_quoted(text: str) -> list[str] | None:
    """The words of a text with quotes in it; None if one is left open."""
    with suppress(ValueError):
        if len(text) <= 4 * PATH_LENGTH:  # shlex takes quadratic time over a long word.
            return shlex.split(text)
    return None


def amend(effect: object, **fields: object) -> None:
    """Set what only later commands tell, on an effect that no gate has seen yet."""
    vars(effect).update(fields)


class Stream:
    """Output on its way to a pipe, a file, a variable or the agent."""

    def __init__(
        self,
        text: str | None = None,
        sources: Sequence[Stream] = (),
        *,
        file: str | None = None,
        names: Callable[[], list[str]] | None = None,
    ) -> None:
        self.text = text
        self.file = file
        """The file of which it is an exact copy."""
        self.names = names
        """Works out the paths that it lists, one a line. Only a command that uses them asks."""
        self.within: str | None = None
        """The folder whose files it names, in whatever form."""
        self.sources = list(sources)
        """The streams whose content it carries."""
        self.reads: list[Read] = []
        self.run: Run | None = None
        self.runs = runs_behind(sources)
        """The programs that had a part in it, nearest last."""
        self._shown = False

    def upstream(self) -> Iterator[Stream]:
        """Itself and all that it carries, nearest first."""
        pending, seen = [reversed([self])], set()
        while pending:
            if (stream := next(pending[-1], None)) is None:
                pending.pop()
            elif stream not in seen:
                seen.add(stream)
                yield stream
                pending.append(reversed(stream.sources))

    def lines(self) -> list[str] | None:
        if self.names:
            return self.names()
        if self.text is None:
            return None
        if isinstance(self.text, Unknown):
            return [derived(self.text, self.text.strip())]
        return [line for line in self.text.replace("\0", "\n").split("\n") if line]

    def as_unknown(self, spelling: str) -> Unresolved:
        """Its text as a value. A list of files that was reshaped still names files in there."""
        nearest = islice(self.upstream(), _NEAREST_RUNS)
        folder = next((stream.within for stream in nearest if stream.within), None)
        return unresolved(spelling, f"{folder}/" if folder else "", [self], bulk=bool(folder))

    def show(self) -> None:
        """It reaches the agent, and so does all that it carries."""
        pending = [self]
        while pending:
            stream = pending.pop()
            if not stream._shown:
                stream._shown = True
                pending += stream.sources
                for effect in (stream.run, *stream.reads):
                    if effect:
                        amend(effect, shown=True)


def runs_behind(streams: Sequence[Stream]) -> tuple[Run, ...]:
    if not streams:
        return ()
    runs = dict.fromkeys(run for stream in streams[-_NEAREST_RUNS:] for run in stream.runs)
    return tuple(runs)[-_NEAREST_RUNS:]


def concatenate(streams: Sequence[Stream]) -> Stream:
    if len(streams) == 1:
        return streams[0]
    speaking = [stream for stream in streams if stream.text != ""]
    texts = [stream.text for stream in speaking if stream.text is not None]
    is_known = len(texts) == len(speaking) and sum(map(len, texts)) <= LONGEST_VALUE
    whole = Stream(join(texts) if is_known else None, streams)
    whole.runs = runs_behind(speaking or streams)
    if len(speaking) == 1:
        whole.file, whole.names = speaking[0].file, speaking[0].names
    return whole
