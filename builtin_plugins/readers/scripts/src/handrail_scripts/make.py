"""Works out which recipes `make` would run, and with what text."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from handrail import Unknown
from handrail_scripts.job import Job, Place, TooLarge, as_variables, quoted
from handrail_scripts.make_variables import Stopped, Variable, is_known, stem
from handrail_scripts.makefile import Makefile, Rule, as_assignment

_NAMES = ("GNUmakefile", "makefile", "Makefile")
_RUN_NOTHING = (
    *("-n", "--dry-run", "--just-print", "--recon", "-q", "--question", "-t", "--touch"),
    *("-h", "--help", "-v", "--version"),
)
_MOST_TARGETS = 3000
_MOST_FILES_MADE = 10
"""Past this many, the recipes that only build a file from a pattern rule are left out."""


def read(job: Job) -> None:
    run = job.run
    if run.has(*_RUN_NOTHING):
        return
    names = run.values("-f", "--file", "--makefile")
    found = [(job.cwd / name, job.text(job.cwd / name)) for name in names or _NAMES]
    files = [(file, text) for file, text in found if text is not None]
    if not names:
        del files[1:]
    if not files:
        return
    makefile = Makefile(job)
    # `make -j 4` leaves its number among the operands.
    goals = [word for word in run.operands if "=" not in word and not word.isdigit()]
    _set_command_line(makefile, [word for word in run.operands if "=" in word], goals)
    with suppress(Stopped):
        for file, text in files:
            makefile.read(file, text)
        for line in makefile.parse_time_commands:
            command = f"{{ {line.text}\n}} >/dev/null"
            job.add(command, line.file, line.number, Place(job.cwd), may_fail=True)
        builder = _Builder(job, makefile)
        default = makefile.variables.value(".DEFAULT_GOAL") if not goals else ""
        for goal in goals or [default if default and is_known(default) else makefile.first_target]:
            builder.update(goal)


def _set_command_line(makefile: Makefile, settings: list[str], goals: list[str]) -> None:
    variables = makefile.variables
    for setting in settings:
        if assignment := as_assignment(setting):
            text = variables.placeholder() if isinstance(setting, Unknown) else assignment.text
            variables.scopes[assignment.name] = Variable(text, False, "command line")
            makefile.exported.add(assignment.name)
    # A recursive make inherits the variables of the command line.
    known = [setting for setting in settings if not isinstance(setting, Unknown)]
    variables.scopes["MAKE"] = Variable("make" + quoted(known))
    variables.scopes["MAKECMDGOALS"] = Variable(" ".join(goals))


class _Builder:
    def __init__(self, job: Job, makefile: Makefile) -> None:
        self._job, self._makefile, self._variables = job, makefile, makefile.variables
        rules = makefile.rules
        self._phony = set(rules[".PHONY"].prerequisites if ".PHONY" in rules else ())
        self._patterns = {name: rule for name, rule in rules.items() if "%" in name and rule.recipe}
        self._is_remade: dict[str, bool] = {}
        self._files_made = 0

    def update(self, target: str) -> bool:
        """Add the recipes that bring a target up to date, and return whether it is remade."""
        target = target.removeprefix("./")
        if target in self._is_remade:
            return self._is_remade[target]
        if len(self._is_remade) > _MOST_TARGETS:
            raise TooLarge
        self._is_remade[target] = False
        rule, matched = self._rule_for(target)
        if rule is None:
            return False
        scope: dict[str, Variable] = {}
        self._variables.scopes.maps.insert(0, scope)  # Prerequisites inherit these variables.
        for assignment in rule.assignments:
            self._makefile.assign(assignment, scope)
        remade = [self.update(name) for name in rule.prerequisites]
        for name in rule.order_only:
            self.update(name)
        if any(remade) or self._is_outdated(target, rule):
            self._is_remade[target] = True
            scope |= _automatic_variables(target, rule.prerequisites, matched)
            is_routine = matched and "." in target and target not in self._phony
            self._files_made += bool(is_routine)
            if not is_routine or self._files_made <= _MOST_FILES_MADE:
                self._add_recipe(rule)
        del self._variables.scopes.maps[0]
        return self._is_remade[target]

    def _rule_for(self, target: str) -> tuple[Rule | None, str]:
        """The rule that makes a target, and the text that `%` stands for in it."""
        own = self._makefile.rules.get(target)
        if own and own.pattern:
            matched = stem(own.pattern, target) or ""
            return _with_stem(own, matched, Rule(assignments=own.assignments)), matched
        if (own and own.recipe) or target in self._phony:
            return own, ""
        for pattern, rule in self._patterns.items():
            # A rule for `%` alone is a fallback for goals, and is not meant for source files.
            matched = stem(pattern, target) or ""
            if matched and not (pattern == "%" and self._modified(target)):
                filled = _with_stem(rule, matched, own or Rule())
                if all(map(self._can_exist, filled.prerequisites[: len(rule.prerequisites)])):
                    return filled, matched
        return own, ""

    def _can_exist(self, name: str) -> bool:
        return name in self._makefile.rules or self._modified(name) is not None

    def _modified(self, name: str) -> float | None:
        return self._job.context.observe(_modified_at, os.path.join(self._job.cwd, name))

    def _is_outdated(self, target: str, rule: Rule) -> bool:
        if target in self._phony or self._job.run.has("-B", "--always-make"):
            return True
        modified = self._modified(target)
        if modified is None:
            return True
        return any((self._modified(name) or 0) > modified for name in rule.prerequisites)

    def _add_recipe(self, rule: Rule) -> None:
        job, variables = self._job, self._variables
        # Make expands the whole recipe before it runs the first line.
        expanded = [(line, variables.as_shell(variables.expand(line.text))) for line in rule.recipe]
        commands = [
            (line, re.findall(r"(?s)([\s@+-]*)(.*)", command)[0])
            for line, text in expanded
            for command in re.split(r"(?<!\\)\n", text)
        ]
        place = Place(job.cwd, self._environment())
        if ".ONESHELL" in self._makefile.rules and commands:
            numbers = [line.number for line, (_, text) in commands for _ in text.split("\n")]
            script = "\n".join(text for _, (_, text) in commands)
            job.add(script, commands[0][0].file, numbers, place)
            return
        ignores_errors = job.run.has("-i", "--ignore-errors", "-k", "--keep-going")
        for line, (prefix, text) in commands:
            if text and not text.startswith("#"):
                own_lines = range(line.number, line.number + line.text.count("\n") + 1)
                job.add(text, line.file, own_lines, place, may_fail=ignores_errors or "-" in prefix)

    def _environment(self) -> dict[str, str]:
        variables, names = self._variables, self._makefile.exported
        if "*" in names or ".EXPORT_ALL_VARIABLES" in self._makefile.rules:
            names = {name for name in variables.scopes if name.isidentifier()}
        values = {}
        for name in sorted(names)[:100]:
            with suppress(Stopped):
                values[name] = variables.as_shell(variables.value(name))
        return as_variables(values)


def _with_stem(rule: Rule, matched: str, own: Rule) -> Rule:
    """A pattern rule as it applies to one target, which may have a rule without a recipe too."""
    return Rule(
        [name.replace("%", matched, 1) for name in rule.prerequisites] + own.prerequisites,
        [name.replace("%", matched, 1) for name in rule.order_only] + own.order_only,
        rule.recipe,
        own.assignments,
    )


def _automatic_variables(
    target: str, prerequisites: list[str], matched: str
) -> dict[str, Variable]:
    values = {"@": [target], "<": prerequisites[:1], "*": [matched]}
    values |= dict.fromkeys("^+?", prerequisites)
    texts = {name: " ".join(words) for name, words in values.items()}
    for name in "@<*":
        texts[f"{name}D"] = os.path.dirname(texts[name]) or "."
        texts[f"{name}F"] = os.path.basename(texts[name])
    return {name: Variable(text) for name, text in texts.items()}


def _modified_at(path: str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except (OSError, ValueError):
        return None
