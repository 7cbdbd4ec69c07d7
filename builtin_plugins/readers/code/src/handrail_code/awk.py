"""Finds the commands that an awk program runs and the files that it writes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail import Context, Effect, Script, lazy_pattern
from handrail_code.output import Output
from handrail_code.values import Handle, concatenate, unknown

_TOKEN = lazy_pattern(r'"(?:[^"\\\n]|\\.)*+"|#.*|\$?\w+|>>|\|\||\\.|\S|\n')
_ENDS = {";", "}", "\n", ")"}


def read(script: Script, context: Context) -> Iterator[Effect]:
    out, tokens = Output(script, context), _TOKEN.findall(script.source)
    printed: int | None = None
    for index, token in enumerate(tokens):
        following = tokens[index + 1 : index + 40]
        if token == "system" and following[:1] == ["("]:
            out.code("bash", str(_expression(following[1:])))
        elif token == "|" and following[:1] == ["getline"]:
            out.code("bash", str(_expression(tokens[index - 1 : index])))
        elif token in ("print", "printf"):
            printed = index + 1
        elif token in (";", "{", "}", "\n"):
            printed = None
        elif token == "|" and printed:
            command = str(_expression(following))
            is_shell = command in ("sh", "bash", "/bin/sh", "/bin/bash")
            out.code("bash", str(_expression(tokens[printed:index])) if is_shell else command)
            printed = None
        elif token in (">", ">>") and printed and following[:1] and following[0][0] == '"':
            out.add(Handle(_expression(following), appends=token == ">>", written=[unknown()]))
    return out.effects()


def _expression(tokens: list[str]) -> str:
    """The value of the expression that starts these tokens. awk joins adjacent values."""
    end = next((index for index, token in enumerate(tokens) if token in _ENDS), len(tokens))
    return concatenate(
        [re.sub(r"\\(.)", r"\1", t[1:-1]) if t[0] == '"' else unknown() for t in tokens[:end]]
    )
