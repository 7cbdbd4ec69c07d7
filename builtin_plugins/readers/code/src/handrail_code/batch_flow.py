"""Works out which lines of a batch file can run, and expands the variables in them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from handrail import Script, lazy_pattern

_VARIABLE = lazy_pattern(r"%~dp0|%~?([1-9])|%(\w+)%|!(\w+)!")
_SET = lazy_pattern(r'(?i)set +"?(\w+)=(.*?)"? *')
_KNOWN_TEXT = r'("[^"%]*"|[^\s"%=]+)'
_COMPARISON = lazy_pattern(rf"(?i)if +(/i +)?(not +)?{_KNOWN_TEXT} *== *{_KNOWN_TEXT} +(.*)")
_JUMP = lazy_pattern(r"(?i)\b(goto +:?|call +:)([\w.-]+)")
_LONGEST_LINE = 8191


class _Start(NamedTuple):
    line: int
    args: Sequence[str] | None
    """The values of `%1`, `%2` and so on. `call :label` gives a subroutine its own."""


class BatchFile:
    def __init__(self, script: Script) -> None:
        self._script, self._lines = script, script.source.splitlines()
        labels = ((re.match(r"\s*:([\w.-]+)", line), n) for n, line in enumerate(self._lines))
        self._labels = {label[1].lower(): number for label, number in labels if label}
        self._variables: dict[str, str] = {}
        self._commands: dict[int, str] = {}

    def commands(self) -> dict[int, str]:
        """The text of each line that can run, by its index, in the order of execution."""
        starts = [_Start(0, self._script.args)]
        while starts:
            starts += self._follow(*starts.pop())
        return self._commands

    def _follow(self, number: int, args: Sequence[str] | None) -> list[_Start]:
        """Read lines up to a certain jump or exit, and return the lines that it may jump to."""
        targets = []
        blocks: list[bool | None] = []  # Whether each open block runs. None means that it may.
        while number < len(self._lines) and number not in self._commands:
            line = self._expanded(self._lines[number], args).strip().lstrip("@")
            line = self._without_condition(line, blocks)
            self._commands[number] = line
            number += 1
            if assignment := _SET.fullmatch(line):
                self._variables[assignment[1].lower()] = assignment[2]
            jump = None if re.match(r"(?i)rem\b|::|echo\b[^&]*$", line) else _JUMP.search(line)
            if jump and jump[2].lower() in self._labels:
                is_call = jump[1].lower().startswith("call")
                given = re.findall(r'"[^"]*"|[^\s"]+', line[jump.end() :])
                passed = [word.strip('"') for word in given] if is_call else args
                targets.append(_Start(self._labels[jump[2].lower()], passed))
            if None not in blocks and re.match(r"(?i)goto\b|exit\b", line):
                break
        return targets

    def _without_condition(self, line: str, blocks: list[bool | None]) -> str:
        """What is left to run of a line, once a comparison of known texts has been decided."""
        runs: bool | None = None
        if line.startswith(")") and blocks:
            closed = blocks.pop()
            if re.fullmatch(r"(?i)\) *else *\(", line) and closed is not None:
                runs = not closed
        elif found := _COMPARISON.fullmatch(line):
            left, right = (side.lower() if found[1] else side for side in (found[3], found[4]))
            runs, line = (left == right) != bool(found[2]), found[5]
        if line.endswith("("):
            blocks.append(runs)
        is_skipped = False in blocks or (runs is False and not re.search(r"(?i)\belse\b", line))
        return "" if is_skipped else line

    def _expanded(self, line: str, args: Sequence[str] | None) -> str:
        file = self._script.file

        def value(found: re.Match[str]) -> str:
            if found[1]:
                return (
                    found[0] if args is None else "".join(args[int(found[1]) - 1 : int(found[1])])
                )
            if name := found[2] or found[3]:
                return self._variables.get(name.lower(), found[0])
            return f"{file.parent}\\" if file else ".\\"

        expanded = _VARIABLE.sub(value, line[:_LONGEST_LINE])
        return expanded if len(expanded) <= _LONGEST_LINE else line
