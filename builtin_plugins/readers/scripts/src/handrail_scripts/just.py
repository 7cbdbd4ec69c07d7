"""Works out which recipes `just` would run, and with what text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from handrail import Unknown
from handrail_kit.variable_names import SECRET_NAME
from handrail_scripts.job import UNKNOWN, Job, Place, TooLarge, as_variables
from handrail_scripts.just_expressions import Expression
from handrail_scripts.justfile import Justfile, Recipe, parse
from handrail_scripts.script_files import language_of

_NAMES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
_RUN_NOTHING = {
    *("-n", "--dry-run", "-l", "--list", "-s", "--show", "--summary", "--evaluate", "--variables"),
    *("--dump", "--fmt", "--init", "-e", "--edit", "--choose", "--groups", "--usage"),
    *("-h", "--help", "-V", "--version", "--completions"),
}
_MOST_FILES = 30
_MOST_RECIPES = 300


def read(job: Job) -> None:
    run = job.run
    start = run.args.index(run.operands[0]) if run.operands else len(run.args)
    own_options, words = run.args[:start], list(run.args[start:])
    if _RUN_NOTHING.intersection(own_options):
        return
    named = run.value("-f", "--justfile") if {"-f", "--justfile"} & {*own_options} else None
    found = job.find([named] if named else _NAMES)
    if not found:
        return
    pairs = run.values("--set")
    overrides = dict(zip(pairs[::2], map(_known, pairs[1::2]), strict=False))
    while words and (setting := re.fullmatch(r"([\w-]+)=(.*)", words[0], re.DOTALL)):
        overrides[setting[1]] = UNKNOWN if isinstance(words.pop(0), Unknown) else setting[2]
    runner = _Runner(job, *found, overrides)
    if {"-d", "--working-directory"} & {*own_options}:
        runner.cwd = job.cwd / (run.value("-d", "--working-directory") or ".")
    runner.run_words([_known(word) for word in words])


def _known(word: str) -> str:
    return UNKNOWN if isinstance(word, Unknown) else word


class _Runner:
    def __init__(self, job: Job, file: Path, text: str, overrides: Mapping[str, str]) -> None:
        self._job, self._file, self._values = job, file, dict(overrides)
        self._justfile, self._read_files = Justfile(), {file}
        self._merge(file, text)
        self.cwd = file.parent / self._justfile.settings.get("working-directory", "")
        self._done: set[tuple[str, ...]] = set()

    def _merge(self, file: Path, text: str) -> None:
        """Add a file and its imports. A file's own definitions win over imported ones."""
        parsed, merged = parse(file, text), self._justfile
        merged.recipes = merged.recipes | {
            n: r for n, r in parsed.recipes.items() if n not in merged.recipes
        }
        merged.settings = parsed.settings | merged.settings
        merged.variables = parsed.variables | merged.variables
        merged.aliases = parsed.aliases | merged.aliases
        merged.modules = parsed.modules | merged.modules
        merged.exported |= parsed.exported
        for path in (file.parent / name for name in parsed.imports):
            if path not in self._read_files and len(self._read_files) < _MOST_FILES:
                self._read_files.add(path)
                self._merge(path, self._job.text(path) or "")

    def run_words(self, words: list[str]) -> None:
        """Run the recipes of a command line. Each takes as many arguments as it has parameters."""
        recipes = self._justfile.recipes
        if not words:
            marked = [name for name, recipe in recipes.items() if "default" in recipe.attributes]
            words = (marked or list(recipes))[:1]
        while words:
            name, *words = words
            name, _, inner = self._justfile.aliases.get(name, name).partition("::")
            if name in self._justfile.modules:
                self._run_module(name, [inner, *words] if inner else words)
                return
            if name not in recipes:
                return
            parameters = recipes[name].parameters
            is_variadic = parameters and parameters[-1].is_variadic
            count = len(words) if is_variadic else len(parameters)
            self._run(name, words[:count])
            words = words[count:]

    def _run_module(self, name: str, words: list[str]) -> None:
        given = self._justfile.modules[name]
        folder = given or name
        for each in (
            given,
            f"{name}.just",
            f"{folder}/mod.just",
            *(f"{folder}/{n}" for n in _NAMES),
        ):
            file = self._file.parent / each
            if file not in self._read_files and (text := self._job.text(file)) is not None:
                _Runner(self._job, file, text, {}).run_words(words)
                return

    def _variable(self, local: Mapping[str, str], name: str) -> str:
        if name in local:
            return local[name]
        if name not in self._values:
            self._values[name] = UNKNOWN  # This also ends a circular definition.
            if name in self._justfile.variables and not SECRET_NAME.search(name):
                self._values[name] = self._expression(self._justfile.variables[name], {}).value()
        return self._values[name]

    def _expression(self, text: str, local: Mapping[str, str]) -> Expression:
        return Expression(text, self._job, self._file, partial(self._variable, local))

    def _run(self, name: str, args: Sequence[str]) -> None:
        recipe = self._justfile.recipes.get(name)
        if recipe is None or (name, *args) in self._done:
            return
        if len(self._done) > _MOST_RECIPES:
            raise TooLarge
        self._done.add((name, *args))
        local: dict[str, str] = {}
        for index, parameter in enumerate(recipe.parameters):
            given = args[index:] if parameter.is_variadic else args[index : index + 1]
            if not given and not parameter.default and parameter.is_variadic != "*":
                return  # just stops if an argument is missing.
            uses_default = not given and parameter.default
            default = self._expression(parameter.default, local).value() if uses_default else ""
            local[parameter.name] = " ".join(given) or default
        before, _, after = recipe.dependencies.partition("&&")
        self._run_dependencies(before, local)
        self._add_body(recipe, local, args)
        self._run_dependencies(after, local)

    def _run_dependencies(self, text: str, local: Mapping[str, str]) -> None:
        expression = self._expression(text, local)
        tokens = expression.tokens
        while tokens:
            name, args = tokens.pop(), []
            if name == "(" and tokens:
                name = tokens.pop()
                while tokens and tokens[-1] != ")":
                    args.append(expression.value())
            self._run(name, args)

    def _add_body(self, recipe: Recipe, local: Mapping[str, str], args: Sequence[str]) -> None:
        def filled(found: re.Match[str]) -> str:
            return "{{" if found[1] is None else self._expression(found[1], local).value()

        lines = [(n, re.sub(r"\{\{\{\{|\{\{(.*?)\}\}", filled, line)) for n, line in recipe.body]
        place, text = self._place(recipe, local, args), "\n".join(line for _, line in lines)
        if text.startswith("#!") or "[script" in recipe.attributes:
            interpreter = re.search(r"""\[script\(["'](\S+)["']""", recipe.attributes)
            shebang = f"#!{interpreter[1]}" if interpreter else text
            language = language_of(self._job, shebang) if shebang.startswith("#!") else "bash"
            if language and lines:
                self._job.add(text, recipe.file, (n for n, _ in lines), place, language=language)
            return
        position = 0
        for command in re.split(r"(?<!\\)\n", text):
            numbers = [number for number, _ in lines[position : position + command.count("\n") + 1]]
            position += len(numbers)
            bare = command.lstrip("@-")
            if bare.strip() and numbers and not bare.startswith("#"):
                self._job.add(bare, recipe.file, numbers, place, may_fail="-" in command[:2])

    def _place(self, recipe: Recipe, local: Mapping[str, str], args: Sequence[str]) -> Place:
        justfile = self._justfile
        exports_all = justfile.settings.get("export") == "true"
        names = list(justfile.variables if exports_all else sorted(justfile.exported))
        names += [each.name for each in recipe.parameters if each.is_exported or exports_all]
        env = as_variables({name: self._variable(local, name) for name in names})
        cwd = self._job.cwd if "no-cd" in recipe.attributes else self.cwd
        if folder := re.search(r"""working-directory[:(] *["'](.*?)["']""", recipe.attributes):
            cwd = self.cwd / folder[1]
        is_positional = "positional-arguments" in recipe.attributes or (
            justfile.settings.get("positional-arguments") == "true"
        )
        values = tuple(Unknown("$@") if arg == UNKNOWN else arg for arg in args)
        return Place(cwd, env, values if is_positional else None)
