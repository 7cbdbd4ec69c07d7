"""Notes effects on files, given the words that name them."""

from __future__ import annotations

import glob
import posixpath
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from handrail import Delete, Effect, Read, Run, Send, Unknown, Write, lazy_pattern
from handrail.limits import PATH_LENGTH
from handrail_shell.limits import EFFECT, WORD, TooMany
from handrail_shell.state import Anywhere, State
from handrail_shell.values import Chosen, Stream, is_bulk, join, prefix_of, streams_in

if TYPE_CHECKING:
    from handrail_shell.interpreter import Shell

E = TypeVar("E", bound=Effect)
Mode = Literal["replace", "append", "edit", "metadata"]
NO_FILE = lazy_pattern(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)|/proc/self/fd/\d+")
_WINDOWS_PATH = lazy_pattern(r"[A-Za-z]:[\\/]|\\\\\w|%\w+%|\$env:")
_UNKNOWN_PART = lazy_pattern(r"\$\w+|\$\{[^}]*\}|\$\(.*\)|`.*`|\$.")
_FRESH_PART = lazy_pattern(r"\$\$|\$\{?RANDOM\b\}?|\$\((date|uuidgen)\b[^()/]*\)")


def folder_name(word: str) -> str:
    """`/tmp/run-$$` is a fresh folder, whose spelling can stand for its name."""
    if prefix_of(word) and not re.search("[$`]", _FRESH_PART.sub("", word)):
        return str(word)
    return word


class Actor:
    """A program, a redirect or an expansion, at work in one directory."""

    def __init__(self, shell: Shell, state: State) -> None:
        self.shell, self.state, self.disk, self.budget = shell, state, shell.disk, shell.budget
        self.cwd = state.cwds[0] if len(state.cwds) == 1 else None
        self.run: Run | None = None

    def locate(self, word: str, *, follow: bool = True) -> str | None:
        """The path that a word names, if that is known."""
        if isinstance(word, Unknown) or not word or "\0" in word or _WINDOWS_PATH.match(word):
            return None
        start = "/" if word[0] == "/" else self.cwd
        if not start or len(start) + len(word) > PATH_LENGTH:
            return None
        if self.state.remote:
            return None if word[0] == "~" else posixpath.normpath(posixpath.join(start, word))
        return self.disk.resolve(start, word, follow=follow)

    def on_disk(self, word: str, *, follow: bool = True) -> str | None:
        """The same, but only for a path on this machine."""
        return None if self.state.remote else self.locate(word, follow=follow)

    def places(self, word: str, *, follow: bool = True) -> list[str | None]:
        """All the paths that it may name."""
        path = self.locate(word, follow=follow)
        if path and isinstance(self.cwd, Anywhere) and word[0] != "/" and type(word) is not Chosen:
            return list(dict.fromkeys([path, *self.disk.elsewhere(word, follow=follow)]))
        return [path]

    def is_folder(self, word: str) -> bool:
        return bool((path := self.on_disk(word)) and self.disk.is_folder(path))

    def exists(self, word: str) -> bool:
        return bool((path := self.on_disk(word, follow=False)) and self.disk.exists(path))

    def path(self, text: str | None) -> Path | None:
        return self.shell.path(text) if text else None

    def note(self, kind: type[E], **fields: Any) -> E:
        """Add an effect that this causes."""
        self.budget.spend(EFFECT)
        effect = kind(**{"origin": self.run, "remote": self.state.remote, **fields})
        self.shell.effects.append(effect)
        return effect

    def _about(self, word: str, path: str | None) -> dict[str, Any]:
        prefix = prefix_of(word)
        return {
            "path": self.path(path),
            "spelled": getattr(word, "pattern", "") or word,
            "within": self.path(self.locate(posixpath.dirname(prefix) or ".")) if prefix else None,
        }

    def read(self, word: str, **fields: Any) -> Stream:
        """Read a file. It counts as shown once the stream that this gives is."""
        if NO_FILE.fullmatch(word):
            return self.disk.files.get(word) or Stream("" if word == "/dev/null" else None)
        here = self.on_disk(word)
        stream = self.disk.content(here) if here else Stream()
        self.budget.spend(len(stream.text or ""))
        for path in [here] if here and self.disk.exists(here) else self.places(word):
            stream.reads.append(self.note(Read, **self._about(word, path), shown=False, **fields))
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
            self.note(Write, **self._about(word, path), mode=mode, **fields)
            if path and not self.state.remote and mode != "metadata":
                self._remember(path, content, mode, folder=fields.get("recursive", False))

    def _remember(self, path: str, content: Stream, mode: Mode, *, folder: bool) -> None:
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
        if fields["bulk"] and (names := self._fitting(word)) is not None:
            for name in names:
                self.delete(name, **fields)
            fields["bulk"] = False
        for path in self.places(word, follow=False):
            self.note(Delete, **self._about(word, path), **fields)
            if path and not self.state.remote:
                self.disk.remove(path)

    def _fitting(self, word: str) -> list[str] | None:
        """What `out_$i` could name, where the known part of the name narrows that down."""
        prefix = prefix_of(word)
        if len(word) > PATH_LENGTH or not (word.startswith(prefix) and self.on_disk(prefix)):
            return None
        shape = _UNKNOWN_PART.sub("*", word[len(prefix) :])
        pattern = glob.escape(prefix) + shape
        if "*" not in shape or "**/" in shape or not posixpath.basename(pattern).strip("*"):
            return None
        try:
            return self.disk.glob(self.cwd or "/", pattern)
        except TooMany:
            return None

    def send(self, destination: str, method: str, data: list[str], streams: list[Stream]) -> None:
        """Send words, and the content of streams, to the network."""
        carried = list(Stream(sources=[*streams, *streams_in(data)]).upstream())
        files = dict.fromkeys(read.path for s in carried for read in s.reads if read.path)
        texts = (*data, *(stream.text for stream in streams if stream.text))
        self.budget.spend(WORD * len(carried))
        self.budget.spend_on(texts)
        self.note(Send, destination=destination, method=method, files=tuple(files), data=texts)
