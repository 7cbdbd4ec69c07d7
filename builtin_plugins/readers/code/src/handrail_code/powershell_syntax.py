"""Splits PowerShell into pipelines of words.

tree-sitter-powershell is not used: it drops commands such as `git checkout -- .`, and misreads
`--option=value` and `$env:TEMP\\x`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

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
                command[-1].append(
                    Piece(kind, text, self.pipelines(depth + 1) if kind == "open" else [])
                )
        return _without_empty_parts(found)


def _without_empty_parts(pipelines: list[Pipeline]) -> list[Pipeline]:
    tidied = [[[w for w in command if w] for command in pipeline] for pipeline in pipelines]
    return [[command for command in pipeline if command] for pipeline in tidied if any(pipeline)]
