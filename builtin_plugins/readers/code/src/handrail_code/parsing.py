"""Parses Python, JavaScript, TypeScript, Ruby, Perl and PHP with tree-sitter."""

from __future__ import annotations

import importlib
import re
import time
from functools import cache
from pathlib import Path

from tree_sitter import Language, Node, Parser

from handrail import lazy_pattern
from handrail.limits import refusal

_COMMENTS = lazy_pattern(rb"""(?m)(?:^[ \t]+#(?!.*(?:'{3}|"{3})).*\n+)+""")
_GRAMMARS = {
    "php": ("php", "language_php_only"),
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
}
_TYPESCRIPT = {".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "tsx"}
_CHUNK = 2048
_CPU_SECONDS = 3


def parse(language: str, code: str, file: Path | None = None) -> Node:
    """The root of the syntax tree. TypeScript counts as a form of `javascript`."""
    if language == "php":
        code = re.sub(r"\A(#!.*\n)?\s*<\?php", lambda found: "\n" * found[0].count("\n"), code)
    if language != "javascript":
        return _parse(language, code)
    if file and file.suffix in _TYPESCRIPT:
        return _parse(_TYPESCRIPT[file.suffix], code)
    root = _parse(language, code)
    if root.has_error and not (typed := _parse("typescript", code)).has_error:
        return typed
    return root


@cache
def _language(name: str) -> Language:
    package, function = _GRAMMARS.get(name, (name, "language"))
    grammar = getattr(importlib.import_module(f"tree_sitter_{package}"), function)()
    if isinstance(grammar, int):  # Perl's is a bare address, which tree-sitter has deprecated.
        from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object, pythonapi

        capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
        grammar = capsule(grammar, b"tree_sitter.Language", None)
    return Language(grammar)


def _parse(grammar: str, code: str) -> Node:
    source = code.replace("\r\n", "\n").encode("utf-8", "replace") + b"\n"
    if grammar == "python":
        # The grammar takes quadratic time over a run of indented comments, so long runs are cut.
        source = _COMMENTS.sub(_shortened, source)
    parser = Parser(_language(grammar))
    if len(source) > _CHUNK:
        _try_in_time(parser, source)
    return parser.parse(source).root_node


def _shortened(comments: re.Match[bytes]) -> bytes:
    """The first comments of a run. Empty lines replace the others, to keep the line numbers."""
    lines = comments[0].splitlines(keepends=True)
    return b"".join(lines[:300]) + b"\n" * len(lines[300:])


def _try_in_time(parser: Parser, source: bytes) -> None:
    """Refuse code that takes too long to parse. Feeding it in pieces lets the parser be stopped."""
    deadline = time.thread_time() + _CPU_SECONDS

    def feed(offset: int, _: object) -> bytes:
        return source[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

    parser.parse(feed)
    if time.thread_time() >= deadline:
        raise refusal(f"The code takes more than {_CPU_SECONDS} seconds to parse.")
