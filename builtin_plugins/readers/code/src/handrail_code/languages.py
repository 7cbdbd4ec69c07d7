"""Parses Python, JavaScript, Ruby, Perl or PHP with tree-sitter, and walks the tree."""

from __future__ import annotations

import importlib
import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

from tree_sitter import Language, Node, Parser

from handrail import Context, Effect, Script, lazy_pattern
from handrail.limits import refusal
from handrail_code.perl import PerlWalker
from handrail_code.php import PhpWalker
from handrail_code.walker import Walker

_COMMENTS = lazy_pattern(rb"""(?m)(?:^[ \t]+#(?!.*(?:'{3}|"{3})).*\n+)+""")
_WALKERS = {"perl": PerlWalker, "php": PhpWalker}
_CHUNK = 2048
_CPU_SECONDS = 3


def read(script: Script, context: Context) -> Iterator[Effect]:
    walker = _WALKERS.get(script.language, Walker)(script, context)
    if script.language == "perl" and not find_spec("tree_sitter_perl"):
        walker.out.opaque("Perl cannot be read on an Intel Mac")
        return walker.out.effects()
    root = _parse(script.language, script.source)
    if root.has_error:
        walker.out.opaque("it could not be parsed")
    flags = script.origin.flags if script.origin else ()
    for statement in root.named_children:
        try:
            last = walker.value(statement)
            if script.language == "javascript" and {"-p", "--print", "-pe"} & {*flags}:
                walker.call_listed("console.log", [walker.as_value(last)])
        except RecursionError:
            walker.out.opaque("it is nested too deeply to follow")
    return walker.out.effects()


@cache
def _language(name: str) -> Language:
    module = importlib.import_module(f"tree_sitter_{name}")
    grammar = module.language_php_only() if name == "php" else module.language()
    if isinstance(grammar, int):  # Perl's is a bare address, which tree-sitter has deprecated.
        from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object, pythonapi

        capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
        grammar = capsule(grammar, b"tree_sitter.Language", None)
    return Language(grammar)


def _parse(language: str, code: str) -> Node:
    source = code.replace("\r\n", "\n").encode("utf-8", "replace") + b"\n"
    if language == "python":
        # The grammar takes quadratic time over a run of indented comments, so long runs are cut.
        source = _COMMENTS.sub(lambda run: b"".join(run[0].splitlines(True)[:300]), source)
    parser = Parser(_language(language))
    if len(source) > _CHUNK:
        _try_in_time(parser, source)
    return parser.parse(source).root_node


def _try_in_time(parser: Parser, source: bytes) -> None:
    """Refuse code that takes too long to parse. Feeding it in pieces lets the parser be stopped."""
    deadline = time.thread_time() + _CPU_SECONDS

    def feed(offset: int, _: object) -> bytes:
        return source[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

    parser.parse(feed)
    if time.thread_time() >= deadline:
        raise refusal(f"The code takes more than {_CPU_SECONDS} seconds to parse.")
