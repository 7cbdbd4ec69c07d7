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
    """What brackets hold."""


Word = list[Piece]
Command = list[Word]
Pipeline = list[Command]


class Splitter:
    def __init__(self, source: str) -> None:
        self.source, self.at = f"{source}\n", 0

    def pipelines(self, depth: int = 0) -> list[Pipeline]:
        if depth > NESTING:
            raise too_deep()
        found: list[Pipeline] = [[[[]]]]
        while token := _PIECE.match(self.source, self.at):
            kind, text, self.at = token.lastgroup or "", token[0], token.end()
            command = found[-1][-1]
            if kind == "close" and depth:
                break
            if kind == "bare" and text[0] == "#" and not command[-1]:
                self.at = self.source.index("\n", token.start())
            elif text == "|":
                found[-1].append([[]])
            elif kind == "end" and (any(command) or len(found[-1]) == 1):
                found.append([[[]]])
            elif kind in ("blank", "end", "close"):
                command += [[]] if command[-1] else []
            elif kind == "redirect" or text in (",", "&"):
                command += [[Piece(kind, text)], []]
            else:
                command[-1].append(
                    Piece(kind, text, self.pipelines(depth + 1) if kind == "open" else [])
                )
        tidied = [[[w for w in command if w] for command in pipeline] for pipeline in found]
        return [[c for c in pipeline if c] for pipeline in tidied if any(pipeline)]
