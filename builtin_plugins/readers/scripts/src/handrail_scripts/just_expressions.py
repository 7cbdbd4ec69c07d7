"""Evaluates the expressions of a justfile."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from handrail import lazy_pattern
from handrail_kit.paths import portable
from handrail_scripts.job import UNKNOWN, Job, TooLarge

STRING = r"""(?:'''.*?'''|\"\"\".*?\"\"\"|```.*?```|'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`)"""
_TOKEN = lazy_pattern(rf"#[^\n]*|x?{STRING}|[\w-]+|[=!]=|=~|\S", re.DOTALL)
_LONGEST_VALUE = 1 << 16
SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")
_FUNCTIONS: dict[str, Callable[..., str]] = {
    "join": os.path.join,
    "clean": os.path.normpath,
    "parent_directory": os.path.dirname,
    "file_name": os.path.basename,
    "quote": shlex.quote,
    "trim": str.strip,
    "lowercase": str.lower,
    "uppercase": str.upper,
    "os": lambda: SYSTEM,
    "os_family": lambda: "windows" if SYSTEM == "windows" else "unix",
    "just_executable": lambda: "just",
}


class Expression:
    """Reads expressions from a text, one after another. A value that is not known has a `$`."""

    def __init__(self, text: str, job: Job, file: Path, lookup: Callable[[str], str]) -> None:
        self._job, self._file, self._lookup = job, file, lookup
        self.tokens = [token for token in reversed(_TOKEN.findall(text)) if token[0] != "#"]
        """The tokens that are left, with the next one last."""

    def _take(self, token: str) -> bool:
        found = self.tokens[-1:] == [token]
        if found:
            self.tokens.pop()
        return found

    def value(self) -> str:
        if self._take("if"):
            return self._conditional()
        value = "" if self.tokens[-1:] == ["/"] else self._operand()
        while self.tokens[-1:] in (["+"], ["/"]):
            value += self.tokens.pop().replace("+", "") + self._operand()
            if len(value) > _LONGEST_VALUE:
                raise TooLarge
        return value

    def _conditional(self) -> str:
        left = self.value()
        operator = self.tokens.pop() if self.tokens else ""
        right, then = self.value(), self._operand()
        otherwise = self.value() if self._take("else") else ""
        if operator not in ("==", "!=") or "$" in left + right:
            return UNKNOWN
        return then if (left == right) == (operator == "==") else otherwise

    def _operand(self) -> str:
        token = self.tokens.pop() if self.tokens else ""
        if token in ("(", "{"):
            value = self.value()
            self._take(")" if token == "(" else "}")
            return value
        if token[-1:] == "`":
            return f"$({token.strip('`')}\n)" if "\n" in token else f"$({token.strip('`')} )"
        if token[-1:] in ("'", '"'):
            return _string(token, self._job)
        if not self._take("("):
            return self._lookup(token)
        args = []
        while self.tokens and not self._take(")"):
            args.append(self.value())
            self._take(",")
        return self._call(token, args)

    def _call(self, name: str, args: list[str]) -> str:
        job = self._job
        name = re.sub(r"_dir$", "_directory", name.removesuffix("_native"))
        if name in ("env", "env_var", "env_var_or_default") and args:
            value = job.variable(args[0])
            return value if value is not None else [*args, UNKNOWN][1]
        folders: Mapping[str, Path] = {
            "justfile_directory": self._file.parent,
            "source_directory": self._file.parent,
            "invocation_directory": job.cwd,
            "home_directory": job.context.home,
            "justfile": self._file,
        }
        if name in folders:
            return portable(folders[name])
        try:
            return UNKNOWN if "$" in "".join(args) else _FUNCTIONS[name](*args)
        except (KeyError, TypeError):
            return UNKNOWN


def _string(token: str, job: Job) -> str:
    is_expanded, token = token[0] == "x", token.removeprefix("x")
    quotes = 3 if len(token) >= 6 and token[:3] == token[0] * 3 else 1
    text = token[quotes:-quotes]
    if token[0] == '"':
        text = re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)
    return f"{job.context.home}{text[1:]}" if is_expanded and text.startswith("~/") else text
