"""The values that words expand to, and the streams that flow between programs."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from handrail import Unknown
from handrail.limits import PATH_LENGTH
from handrail_shell.drafts import Draft
from handrail_shell.limits import LONGEST_VALUE

_NEAREST_RUNS = 32


class Chosen(str):
    """A value that a glob, a search or a loop chose, so that the agent did not name it."""

    pattern = ""
    """The glob that matched it, if any."""


class Keyed(tuple[str, ...]):
    """An array whose items were set by key or index."""

    keys: tuple[str, ...] = ()


def by_key(array: tuple[str, ...]) -> dict[str, str]:
    keys = array.keys if isinstance(array, Keyed) else map(str, range(len(array)))
    return dict(zip(keys, array, strict=True))


class Unresolved(Unknown):
    """An unknown value, with what is known about it."""

    prefix = ""
    """The known text at its start. For a path, this gives a folder that contains it."""
    bulk = False
    """Whether it stands for any number of values."""
    whole = True
    """Whether no part of it is literal text."""
    streams: Sequence[Stream] = ()
    """The streams whose content it contains."""


def unresolved(
    spelling: str, prefix: str = "", streams: Sequence[Stream] = (), *, bulk: bool = False
) -> Unresolved:
    value = Unresolved(spelling)
    value.prefix, value.streams, value.bulk = prefix, streams, bulk
    return value


def unknown_paths_in(folder: str, name: str = "*") -> str:
    """An unknown value that stands for any number of paths below a folder."""
    known = prefix_of(folder) if isinstance(folder, Unknown) else f"{folder}/"
    return unresolved(f"{folder.rstrip('/')}/{name}", known, bulk=True)


def prefix_of(value: str) -> str:
    """The known start of an unknown value."""
    return value.prefix if isinstance(value, Unresolved) else ""


def chosen(value: str) -> str:
    """Mark a value as one of the many that a loop or a list goes through."""
    if isinstance(value, Unknown):
        return unresolved(value, prefix_of(value), streams_in([value]), bulk=True)
    return value if isinstance(value, Chosen) else Chosen(value)


def is_bulk(value: str) -> bool:
    return isinstance(value, Chosen) or (isinstance(value, Unresolved) and value.bulk)


def streams_in(values: Iterable[object]) -> list[Stream]:
    return [stream for v in values if isinstance(v, Unresolved) for stream in v.streams]


def join(values: Sequence[str], separator: str = "") -> str:
    """Like `str.join`, but the result is unknown or chosen if any of the values is."""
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
    """Mark `text`, which was made from `value`, as unknown or chosen if `value` is."""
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
    """Split a text into words as a shell would. Returns None if a quote is not closed."""
    with suppress(ValueError):
        if len(text) <= 4 * PATH_LENGTH:  # shlex takes quadratic time over a long word.
            return shlex.split(text)
    return None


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
        """The file of which the stream is an exact copy."""
        self.names = names
        """Computes the paths that the stream lists. It is called only if a command uses them."""
        self.within: str | None = None
        """The folder whose files the stream names, in any format."""
        self.sources = list(sources)
        """The earlier streams whose content it contains."""
        self.reads: list[Draft] = []
        self.run: Draft | None = None
        self.runs = upstream_runs(sources)
        """The programs that contributed to the stream, with the nearest last."""
        self._shown = False

    def upstream(self) -> Iterator[Stream]:
        """This stream and all the streams whose content it contains, with the nearest first."""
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
        """The text as an unknown value. If it comes from a listing, the folder is kept."""
        nearest = islice(self.upstream(), _NEAREST_RUNS)
        folder = next((stream.within for stream in nearest if stream.within), None)
        return unresolved(spelling, f"{folder}/" if folder else "", [self], bulk=bool(folder))

    def show(self) -> None:
        """Record that this stream, and all the content in it, reaches the agent."""
        pending = [self]
        while pending:
            stream = pending.pop()
            if not stream._shown:
                stream._shown = True
                pending += stream.sources
                for effect in (stream.run, *stream.reads):
                    if effect:
                        effect.update(shown=True)


def upstream_runs(streams: Sequence[Stream]) -> tuple[Draft, ...]:
    if not streams:
        return ()
    runs = dict.fromkeys(run for stream in streams[-_NEAREST_RUNS:] for run in stream.runs)
    return tuple(runs)[-_NEAREST_RUNS:]


def concatenate(streams: Sequence[Stream]) -> Stream:
    if len(streams) == 1:
        return streams[0]
    nonempty = [stream for stream in streams if stream.text != ""]
    texts = [stream.text for stream in nonempty if stream.text is not None]
    is_known = len(texts) == len(nonempty) and sum(map(len, texts)) <= LONGEST_VALUE
    whole = Stream(join(texts) if is_known else None, streams)
    whole.runs = upstream_runs(nonempty or streams)
    if len(nonempty) == 1:
        whole.file, whole.names = nonempty[0].file, nonempty[0].names
    return whole


def drop_repeated_output(out: list[Stream], first: int, fallback: int) -> None:
    """If both sides of `realpath . || pwd` print the same text, it is printed only once."""
    if (first, fallback) == (len(out) - 2, len(out) - 1) and out[-1].text == out[
        -2
    ].text is not None:
        out[-1] = Stream("", [out[-1]])
