"""Finds the shell commands that AppleScript runs, and the files that it tells Finder to delete."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail import Context, Effect, Script, lazy_pattern
from handrail_code.output import Output
from handrail_code.values import concatenate, pattern, unknown, word

_STRING = r'"(?:[^"\\]|\\.)*+"'
_STRING_OR_COMMENT = lazy_pattern(rf"({_STRING})|--.*|#.*")
_ASSIGNMENT = lazy_pattern(r"(?i)\bset (\w+) to (.+)")
_SHELL = lazy_pattern(r"(?i)\bdo (?:shell )?script (.+?)(?: with | in | user name |$)")
_DELETE = lazy_pattern(r"(?i)\b(?:delete (.+)|move (.+) to (?:the )?trash)")
_CONTENTS = lazy_pattern(r"(?i)\b(every (item|file|folder)|items|files|entire contents) (of|in)\b")
_FOLDERS = {
    "home": "",
    "desktop": "/Desktop",
    "documents": "/Documents",
    "downloads": "/Downloads",
    "pictures": "/Pictures",
    "movies": "/Movies",
    "music": "/Music",
}


def read(script: Script, context: Context) -> Iterator[Effect]:
    out = Output(script, context)
    reader = _Reader(out)
    for line in _STRING_OR_COMMENT.sub(reader.hide_string, script.source).splitlines():
        reader.statement(line[:2000])
    return out.effects()


class _Reader:
    def __init__(self, out: Output) -> None:
        self._out, self._home = out, "~" if out.script.remote else str(out.context.home)
        self._values: dict[str, str] = {}
        """The variables, and the string literals under the names that replace them."""
        self._uses_files = False

    def hide_string(self, found: re.Match[str]) -> str:
        """Replace a string by a name, so that the words in it are not taken for commands."""
        if not found[1]:
            return ""
        name = f"string_{len(self._values)}"
        self._values[name] = re.sub(r"\\(.)", r"\1", found[1][1:-1])
        self._uses_files |= self._values[name] in ("Finder", "System Events")
        return name

    def statement(self, line: str) -> None:
        if found := _SHELL.search(line):
            self._out.code("bash", str(self._text(found[1])))
        elif found := _ASSIGNMENT.search(line):
            self._values[found[1].lower()] = self._text(found[2])
        elif self._uses_files and re.search(r"(?i)\bempty( the)? trash\b", line):
            self._out.code("bash", f"rm -r -- {word(self._home)}/.Trash/*")
        elif self._uses_files and (found := _DELETE.search(line)) and "whose" not in line:
            target = found[1] or found[2]
            path = self._text(target)
            path = concatenate([path, "/", pattern("*")]) if _CONTENTS.search(target) else path
            self._out.code("bash", f"rm -r -- {word(path)}")

    def _text(self, expression: str) -> str:
        text = concatenate([self._operand(part) for part in expression.split("&")])
        self._out.budget.spend(len(text))
        return text

    def _operand(self, expression: str) -> str:
        """The text or the path that one operand names, as in `folder "a" of desktop`."""
        names = re.findall(r"\w+", expression.lower())
        parts = [self._values[name] for name in names if name in self._values]
        parts += [self._home + _FOLDERS[name] for name in names if name in _FOLDERS][:1]
        if not parts:
            return unknown()
        text = concatenate([each for part in reversed(parts) for each in ("/", part)][1:])
        if "posix" in names and "path" in names and "to" in names:
            text = concatenate([text, "/"])
        if type(text) is str and text.startswith("~/") and {"folder", "file"} & {*names}:
            text = self._home + text[1:]
        return word([text]) if "quoted" in names else text
