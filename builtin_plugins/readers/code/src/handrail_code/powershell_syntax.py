"""Splits PowerShell into pipelines of words.

tree-sitter-powershell is not used: it drops commands such as `git checkout -- .`, and misreads
`--option=value` and `$env:TEMP\\x`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from handrail import lazy_pattern
from handrail.limits import NESTING, too_deep

_PIECE = lazy_pattern(
    r"""(?P<blank>(?:[ \t\r]|`\r?\n|<\#.*?(?:\#>|\Z))+)
    | (?P<literal>@'\r?\n.*?(?:\n'@|\Z)|'(?:[^']|'')*+'?)
    | (?P<quoted>@"\r?\n.*?(?:\n"@|\Z)|"(?:[^"`]|`.|"")*+"?)
    | (?P<redirect>[\d*]?>>?(?:&\d)?)
    | (?P<end>&&|\|\||[;\n|])
    | (?P<open>[$@]?\(|@?\{)
    | (?P<close>[)}])
    | (?P<bare>,|&|(?:\$\{[^{}]*\}|`.|[^\s'";|&(){},>$@]|[$@](?![('"{]))++|.)""",
    re.VERBOSE | re.DOTALL,
)


@dataclass
class Piece:
    kind: str
    text: str
    body: list[Pipeline] = field(default_factory=list)
    """For an opening bracket, the pipelines inside it."""
    position: int = 0
    """Where it starts in the source."""


Word = list[Piece]
Command = list[Word]
Pipeline = list[Command]


class Splitter:
    def __init__(self, source: str) -> None:
        self.source, self.position = f"{source}\n", 0

    def pipelines(self, depth: int = 0) -> list[Pipeline]:
        if depth > NESTING:
            raise too_deep()
        found: list[Pipeline] = [[[[]]]]  # One pipeline of one command, with one empty word.
        while token := _PIECE.match(self.source, self.position):
            kind, text, self.position = token.lastgroup or "", token[0], token.end()
            command = found[-1][-1]
            if kind == "close" and depth:
                break
            if kind == "bare" and text[0] == "#" and not command[-1]:
                self.position = self.source.index("\n", token.start())
            elif text == "|":
                found[-1].append([[]])
            elif kind == "end" and (any(command) or len(found[-1]) == 1):
                found.append([[[]]])
            elif kind in ("blank", "end", "close"):
                if command[-1]:
                    command.append([])
            elif kind == "redirect" or text in (",", "&"):
                command += [[Piece(kind, text)], []]
            else:
                self._add(command, kind, token, depth)
        return _without_empty_parts(found)

    def _add(self, command: Command, kind: str, token: re.Match[str], depth: int) -> None:
        body = self.pipelines(depth + 1) if kind == "open" else []
        command[-1].append(Piece(kind, token[0], body, token.start()))
        # A word that starts with a quote ends with the closing quote, and a backslash does not
        # escape that quote. So `cmd /c "rd /s \"D:\a\""` gives cmd the drive's root, `\`.
        if kind in ("quoted", "literal") and len(command[-1]) == 1 and len(command) > 1:
            command.append([])


def _without_empty_parts(pipelines: list[Pipeline]) -> list[Pipeline]:
    tidied = [[[w for w in command if w] for command in pipeline] for pipeline in pipelines]
    return [[command for command in pipeline if command] for pipeline in tidied if any(pipeline)]


class Parameter(NamedTuple):
    """A parameter of a script or a function."""

    is_switch: bool
    default: Word


def param_block(body: list[Pipeline]) -> list[Pipeline]:
    """What the `param(...)` at the start of a script or a function holds."""
    for pipeline in body[:8]:
        pieces = [piece for word in pipeline[0] for piece in word]
        for piece, following in pairwise(pieces):
            if re.search(r"(?i)(^|])param$", piece.text):
                return following.body
    return []


def parameters_in(declarations: list[Pipeline]) -> dict[str, Parameter]:
    """The parameters that declarations such as `[string]$Path = "dist"` define, by name."""
    pieces = [p for pipeline in declarations for c in pipeline for word in c for p in word]
    parameters: dict[str, Parameter] = {}
    for is_comma, group in groupby(pieces, lambda piece: piece.text == ","):
        declaration = list(group)
        text = "".join(piece.text for piece in declaration)
        if not is_comma and (found := re.search(r"\$(\w+)(=?)", text)):
            has_literal = found[2] and declaration[-1].kind != "bare"
            is_switch = "[switch]" in text.lower()
            parameters[found[1].lower()] = Parameter(
                is_switch, declaration[-1:] if has_literal else []
            )
    return parameters
