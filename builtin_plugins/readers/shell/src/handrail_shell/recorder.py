"""Records effects on files and the network, given the words that name their targets."""

from __future__ import annotations

import glob
import posixpath
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from handrail import Delete, Effect, Read, Send, Unknown, Write, lazy_pattern
from handrail.limits import PATH_LENGTH
from handrail_kit.paths import IS_WINDOWS, is_absolute, portable
from handrail_shell.drafts import Draft
from handrail_shell.limits import EFFECT, WORD, TooMany
from handrail_shell.state import State, UncertainCwd
from handrail_shell.values import Chosen, Stream, is_bulk, join, prefix_of, streams_in

if TYPE_CHECKING:
    from handrail_shell.interpreter import Shell

Mode = Literal["replace", "append", "edit", "metadata"]
NO_FILE = lazy_pattern(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)|/proc/self/fd/\d+")
WINDOWS_PATH = lazy_pattern(r"[A-Za-z]:[\\/]|\\\\\w|%\w+%|\$env:")
UNKNOWN_PART = lazy_pattern(r"\$\w+|\$\{[^}]*\}|\$\(.*\)|`.*`|\$.")
_FRESH_PART = lazy_pattern(r"\$\$|\$\{?RANDOM\b\}?|\$\((date|uuidgen)\b[^()/]*\)")


def with_fresh_name(word: str) -> str:
    """Treat a name such as `/tmp/run-$$` as known, and return any other word unchanged.

    Such a name is new whatever its value, so its spelling can stand in for it.
    """
    if prefix_of(word) and not re.search("[$`]", _FRESH_PART.sub("", word)):
        return str(word)
    return word


class Recorder:
    """The base of everything that has effects in one directory: calls, redirects, expansions."""

    def __init__(self, shell: Shell, state: State) -> None:
        self.shell, self.state, self.disk, self.budget = shell, state, shell.disk, shell.budget
        self.cwd = state.cwds[0] if len(state.cwds) == 1 else None
        self.run: Draft | None = None
        """The `Run` that becomes the origin of the recorded effects."""

    def locate(self, word: str, *, follow: bool = True) -> str | None:
        """The path that a word names, if that is known."""
        if isinstance(word, Unknown) or not word or "\0" in word:
            return None
        if IS_WINDOWS and not self.state.remote:
            word = portable(word, self.shell.context.env)
            if word.startswith(("%", "$env:")):
                return None
        elif WINDOWS_PATH.match(word):
            return None
        start = "/" if is_absolute(word) else self.cwd
        if not start or len(start) + len(word) > PATH_LENGTH:
            return None
        if self.state.remote:
            return None if word[0] == "~" else posixpath.normpath(posixpath.join(start, word))
        return self.disk.resolve(start, word, follow=follow)

    def on_disk(self, word: str, *, follow: bool = True) -> str | None:
        """Like `locate`, but None for a path on another machine."""
        return None if self.state.remote else self.locate(word, follow=follow)

    def places(self, word: str, *, follow: bool = True) -> list[str | None]:
        """All the paths that a word may name. There are several if the directory is uncertain."""
        path = self.locate(word, follow=follow)
        if (
            path
            and isinstance(self.cwd, UncertainCwd)
            and not is_absolute(word)
            and type(word) is not Chosen
        ):
            return list(dict.fromkeys([path, *self.disk.elsewhere(word, follow=follow)]))
        return [path]

    def is_folder(self, word: str) -> bool:
        return bool((path := self.on_disk(word)) and self.disk.is_folder(path))

    def exists(self, word: str) -> bool:
        return bool((path := self.on_disk(word, follow=False)) and self.disk.exists(path))

    def path(self, text: str | None) -> Path | None:
        return self.shell.path(text) if text else None

    def record(self, kind: type[Effect], **fields: Any) -> Draft:
        """Add an effect to the script's list."""
        self.budget.spend(EFFECT)
        place = {"remote": self.state.remote, "location": self.shell.location}
        effect = Draft(kind, **{"origin": self.run, **place, **fields})
        self.shell.effects.append(effect)
        return effect

    def _path_fields(self, word: str, path: str | None) -> dict[str, Any]:
        prefix = prefix_of(word)
        return {
            "path": self.path(path),
            "spelled": getattr(word, "pattern", "") or word,
            "within": self.path(self.locate(posixpath.dirname(prefix) or ".")) if prefix else None,
        }

    def read(self, word: str, **fields: Any) -> Stream:
        """Record a read. It counts as shown if the returned stream later reaches the agent."""
        if NO_FILE.fullmatch(word):
            return self.disk.files.get(word) or Stream("" if word == "/dev/null" else None)
        here = self.on_disk(word)
        stream = self.disk.content(here) if here else Stream()
        self.budget.spend(len(stream.text or ""))
        paths = [here] if here and self.disk.exists(here) else self.places(word)
        for path in paths:
            stream.reads.append(
                self.record(Read, **self._path_fields(word, path), shown=False, **fields)
            )
        return stream

    def write(
        self, word: str, content: Stream | None = None, mode: Mode = "replace", **fields: Any
    ) -> None:
        if not word or NO_FILE.fullmatch(word):
            return
        content = content or Stream()
        fields = {"text": content.text, "source": self.path(content.file)} | fields
        self.budget.spend(len(fields["text"] or ""))
        for path in self.places(word, follow=fields.pop("follow", True)):
            self.record(Write, **self._path_fields(word, path), mode=mode, **fields)
            if path and not self.state.remote and mode != "metadata":
                self._remember(path, content, mode, folder=fields.get("recursive", False))

    def _remember(self, path: str, content: Stream, mode: Mode, *, folder: bool) -> None:
        """Keep a file's new content for the later commands of the script."""
        if mode == "edit":
            content = Stream()
        elif mode == "append" and self.disk.exists(path):
            old = self.disk.content(path)
            short = old.text is not None and len(old.text) < PATH_LENGTH
            texts = [old.text or "", content.text] if short and content.text is not None else None
            content = Stream(join(texts) if texts else None, [old, content])
        self.disk.make(path, None if folder else content)

    def delete(self, word: str, **fields: Any) -> None:
        if not word:
            return
        fields.setdefault("bulk", is_bulk(word))
        if fields["bulk"] and (names := self._possible_names(word)) is not None:
            for name in names:
                self.delete(name, **fields)
            fields["bulk"] = False
        for path in self.places(word, follow=False):
            self.record(Delete, **self._path_fields(word, path), **fields)
            if path and not self.state.remote:
                self.disk.remove(path)

    def _possible_names(self, word: str) -> list[str] | None:
        """The existing files that a word such as `out_$i` could name, or None if it is too open."""
        prefix = prefix_of(word)
        if len(word) > PATH_LENGTH or not (word.startswith(prefix) and self.on_disk(prefix)):
            return None
        shape = UNKNOWN_PART.sub("*", word[len(prefix) :])
        pattern = glob.escape(prefix) + shape
        if "*" not in shape or "**/" in shape or not posixpath.basename(pattern).strip("*"):
            return None
        try:
            return self.disk.glob(self.cwd or "/", pattern)
        except TooMany:
            return None

    def send(self, destination: str, method: str, data: list[str], streams: list[Stream]) -> None:
        """Record that words and the content of streams are sent over the network."""
        carried = list(Stream(sources=[*streams, *streams_in(data)]).upstream())
        paths = (read.get("path") for stream in carried for read in stream.reads)
        files = dict.fromkeys(filter(None, paths))
        texts = (*data, *(stream.text for stream in streams if stream.text))
        self.budget.spend(WORD * len(carried))
        self.budget.spend_on(texts)
        self.record(Send, destination=destination, method=method, files=tuple(files), data=texts)
