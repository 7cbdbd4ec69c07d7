"""Reads the variables and rules of a Makefile, with its conditionals and included files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from handrail import lazy_pattern
from handrail_scripts.job import Job, Reading, TooLarge
from handrail_scripts.make_variables import Variable, Variables, closing, is_known, split_arguments

_CONDITIONAL = lazy_pattern(r"(ifn?eq|ifn?def|else|endif)\b\s*(.*)")
_MODIFIERS = lazy_pattern(r"(?:(?:export|override|private)\s+)*")
_OPERATOR = lazy_pattern(r"\$[({]|(?:::?|[?+!])?=|::?")
_DEFINE = lazy_pattern(r"define\s+(\S+?)\s*((?:::?|[?+])?=)?")
_INCLUDE = lazy_pattern(r"(-|s)?include\s+(.*)")
_COMMENT = lazy_pattern(r"(?<!\\)#.*")
_MOST_INCLUDES = 50


class Line(NamedTuple):
    file: Path
    number: int
    text: str


class Assignment(NamedTuple):
    name: str
    operator: str
    text: str
    modifiers: str = ""


@dataclass
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    order_only: list[str] = field(default_factory=list)
    recipe: list[Line] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    """The variables that are specific to the target."""
    pattern: str = ""
    """The target pattern of a static pattern rule."""


@lru_cache(maxsize=64)
def _lines(file: Path, text: str) -> list[Line]:
    """The logical lines. One that is continued keeps its backslashes and line breaks."""
    lines, number = [], 1
    for line in re.split(r"(?<!\\)\n", text):
        lines.append(Line(file, number, line))
        number += line.count("\n") + 1
    return lines


def _first_operator(text: str) -> re.Match[str] | None:
    """The first assignment operator or colon that is outside any variable reference."""
    position = 0
    while (found := _OPERATOR.search(text, position)) and found[0][0] == "$":
        position = closing(text, found.start() + 1) + 1
    return found


def as_assignment(text: str) -> Assignment | None:
    found = _first_operator(text)
    if not found or found[0][-1] != "=":
        return None
    modifiers = (_MODIFIERS.match(text) or [""])[0]
    name = text[len(modifiers) : found.start()].strip()
    return Assignment(name, found[0], text[found.end() :].lstrip(), modifiers)


class Makefile:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.variables = Variables(job, self._evaluate)
        self.rules: dict[str, Rule] = {}
        self.first_target = ""
        self.exported: set[str] = set()
        """The variables that recipes get in their environment. `*` stands for all."""
        self.parse_time_commands: list[Line] = []
        """The commands that `$(shell ...)` runs while the file is read."""
        self._recipes: list[list[Line]] = []
        """The recipes to which the next line that starts with a tab belongs."""
        self._line = Line(job.cwd, 1, "")
        self._files: list[str] = []

    def read(self, file: Path, text: str) -> None:
        if len(self._files) > _MOST_INCLUDES:
            raise TooLarge
        self._job.context.once(Reading).check_time()
        self._files.append(str(file))
        self.variables.scopes["MAKEFILE_LIST"] = Variable(" ".join(self._files))
        self._read_lines(_lines(file, text))

    def _evaluate(self, text: str) -> None:
        """Read the text of `$(eval ...)`, as if it stood on the current line."""
        file, number, _ = self._line
        self._read_lines([Line(file, number, line) for line in re.split(r"(?<!\\)\n", text)])

    def _read_lines(self, lines: Iterable[Line]) -> None:
        conditions = _Conditions(self.variables)
        remaining = iter(lines)
        for line in remaining:
            prefix = self.variables.scopes.get(".RECIPEPREFIX", Variable("")).text[:1] or "\t"
            if line.text.startswith(prefix) and self._recipes:
                if conditions.is_active:
                    self._add_to_recipes(line._replace(text=line.text[1:]))
                continue
            joined = re.sub(r"\s*\\\n\s*", " ", line.text) if "\n" in line.text else line.text
            text = _COMMENT.sub("", joined).strip()
            if not text or conditions.take(text):
                continue
            modifiers = (_MODIFIERS.match(text) or [""])[0]
            if define := _DEFINE.fullmatch(text, len(modifiers)):
                body = "\n".join(_define_body(remaining))
                if conditions.is_active:
                    self.assign(Assignment(define[1], define[2] or "=", body, modifiers))
            elif conditions.is_active:
                self._statement(line._replace(text=joined), text)

    def _add_to_recipes(self, line: Line) -> None:
        for recipe in self._recipes:
            recipe.append(line)

    def _statement(self, line: Line, text: str) -> None:
        self._line, self._recipes = line, []
        if assignment := as_assignment(text):
            self.assign(assignment)
        elif include := _INCLUDE.fullmatch(text):
            self._include(include[2], is_optional=bool(include[1]))
        elif text.split()[0] == "export":
            self.exported.update(self.variables.expand(text).split()[1:] or ["*"])
        elif colon := _first_operator(text):
            self._rule(text[: colon.start()], text[colon.end() :])
        else:
            self.variables.expand(text)
        commands = self.variables.shell_commands
        self.parse_time_commands += [line._replace(text=command) for command in commands]
        commands.clear()

    def assign(self, assignment: Assignment, scope: dict[str, Variable] | None = None) -> None:
        """Carry out an assignment, by default in the global scope."""
        variables, (_, operator, text, modifiers) = self.variables, assignment
        name = variables.expand(assignment.name)
        old = variables.lookup(name)
        if "export" in modifiers:
            self.exported.add(name)
        if old and (
            operator == "?=" or (old.origin == "command line" and "override" not in modifiers)
        ):
            return
        if operator == "+=" and old:
            added = variables.expand(text) if old.is_expanded else text
            new = old._replace(text=f"{old.text} {added}".strip())
        elif operator == "!=":
            new = Variable(variables.shell(variables.expand(text)))
        elif ":" in operator:
            new = Variable(variables.expand(text))
        else:
            new = Variable(text, is_expanded=False)
        if self._line.file.name.startswith(".env") and not re.search("ENV$", name):
            new = Variable(variables.placeholder(f"${{{name}:?}}"))  # It may be a secret.
        (variables.scopes.maps[-1] if scope is None else scope)[name] = new

    def _include(self, names: str, *, is_optional: bool) -> None:
        variables = self.variables
        for word in variables.expand(names).split():
            matches = variables.expand(f"$(wildcard {word})").split() if "*" in word else [word]
            for name in matches:
                if name.endswith((".d", ".dep")):  # Compilers write these, and they hold no recipe.
                    continue
                file = self._job.cwd / name
                text = self._job.text(file) if is_known(name) else None
                if text is not None and str(file) not in self._files:
                    self.read(file, text)
                elif text is None and not (is_optional and is_known(name)):
                    variables.is_complete = False

    def _rule(self, before: str, after: str) -> None:
        targets = self.variables.expand(before).split()
        rules = [self.rules.setdefault(target.removeprefix("./"), Rule()) for target in targets]
        listed, semicolon, command = after.partition(";")
        if as_assignment(listed.strip()) and (assignment := as_assignment(after.strip())):
            for rule in rules:
                rule.assignments.append(assignment)
            return
        if not self.first_target:
            self.first_target = next((t for t in targets if t[0] != "." and "%" not in t), "")
        pattern, _, names = self.variables.expand(listed).rpartition(":")
        normal, _, order_only = names.partition("|")
        if len(rules) * len(names) > 1 << 22:
            raise TooLarge
        for rule in rules:
            rule.pattern = pattern.strip() or rule.pattern
            rule.prerequisites += normal.split()
            rule.order_only += order_only.split()
            self._recipes.append(rule.recipe)
        if semicolon:
            self._add_to_recipes(self._line._replace(text=command))


def _define_body(lines: Iterator[Line]) -> Iterator[str]:
    for line in lines:
        if line.text.split()[:1] == ["endef"]:
            return
        yield line.text


class _Conditions:
    """The open conditionals of one file. If one cannot be decided, all its branches are read."""

    def __init__(self, variables: Variables) -> None:
        self._variables, self._outer_is_certain = variables, variables.is_certain
        self._branches: list[list[bool | None]] = []
        """For each conditional, whether each of its branches so far is taken. None means maybe."""

    @property
    def is_active(self) -> bool:
        return all(branches[-1] is not False for branches in self._branches)

    def take(self, text: str) -> bool:
        """Apply a line, if it is a conditional directive."""
        if not (found := _CONDITIONAL.fullmatch(text)):
            return False
        keyword, rest = found.groups()
        if keyword.startswith("if"):
            self._branches.append([self._test(keyword, rest) if self.is_active else False])
        elif self._branches:
            earlier = self._branches.pop()
            if keyword == "else":
                self._branches.append([*earlier, self._otherwise(earlier, rest)])
        is_certain = all(branches[-1] for branches in self._branches)
        self._variables.is_certain = self._outer_is_certain and is_certain
        return True

    def _otherwise(self, earlier: list[bool | None], rest: str) -> bool | None:
        if True in earlier or not self.is_active:
            return False
        chained = _CONDITIONAL.fullmatch(rest)
        holds = self._test(chained[1], chained[2]) if chained else True
        return None if holds and None in earlier else holds

    def _test(self, keyword: str, text: str) -> bool | None:
        variables, is_negated = self._variables, keyword.startswith("ifn")
        if keyword.endswith("def"):
            variable = variables.lookup(variables.expand(text).strip())
            if variable is None and not variables.is_complete:
                return None
            return bool(variable and variable.text) != is_negated
        if text.startswith("("):
            sides = split_arguments(text[1 : closing(text, 0)], 2)
        else:
            sides = [side[1:-1] for side in re.findall(r""""[^"]*"|'[^']*'""", text)]
        values = [variables.expand(side).strip() for side in sides]
        variables.shell_commands.clear()
        if len(values) != 2 or not is_known("".join(values)):
            return None
        return (values[0] == values[1]) != is_negated
