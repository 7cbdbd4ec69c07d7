"""Evaluates expressions. One class serves all grammars, which differ mostly in node names."""

from __future__ import annotations

import codecs
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath

from tree_sitter import Node

from handrail import Context, Script, Unknown, lazy_pattern
from handrail_code.actions import Actions, canonical_name, fill, table
from handrail_code.command_line import Options
from handrail_code.objects import Function, Module, Namespace
from handrail_code.output import Output
from handrail_code.values import (
    Arguments,
    Data,
    Handle,
    Name,
    Value,
    concatenate,
    contains,
    is_known,
    is_pattern,
    join_path,
    unknown,
)

_LITERAL = {"string_content", "string_fragment", "heredoc_content"}
_DELIMITERS = {"string_start", "string_end", "heredoc_end"}
_ENVIRONMENTS = {"os.environ", "process.env", "Bun.env", "ENV"}
_COMPARISONS = {"==", "!=", "===", "!==", "<", ">", "<=", ">=", "in", "eq", "ne", "=~"}
_SHELL_VARIABLE = lazy_pattern(r"\$(?:\w+|\{[^}]*\}|\([^)]*\))")
_INTERPRETER = lazy_pattern(r"(i?python|pypy|py|node|nodejs|tsx|ts-node|bun)[\d.]*")
_MOST_ITEMS = 1000


def truth(value: Value) -> bool | None:
    """Whether a value counts as true, or None if that is not known."""
    if isinstance(value, bool):
        return value
    return bool(value) if _is_text(value) else None


def _is_text(value: Value) -> bool:
    """Numbers are kept as their digits and arithmetic is not done, so they are not known text."""
    return type(value) is str and not value[:1].isdigit()


def source_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


class Evaluator:
    """Holds the walker's state, and has a method for each kind of expression."""

    def __init__(self, script: Script, context: Context, out: Output) -> None:
        self.script, self.out = script, out
        name = context.name(script.file) if script.file and script.location else ""
        self.module = Module(script.file, name)
        """The module whose code is being evaluated."""
        self.node: Node | None = None
        """The node that is being evaluated."""
        self.steps = 0
        self.variables: ChainMap[str, Value] = ChainMap()
        self.reassigned: set[str] = set()
        """Names that have had several values. A condition that uses one is never decided."""
        self.path_variables: set[str] = {"$_"}
        """The loop variables that take each path of a glob pattern."""
        self.returned: list[Value] = []
        """The values that the running function may return."""
        self.running: set[int] = set()
        self.called: set[int] = set()
        """The bodies of the functions that are running, and of those that have run, by id."""
        self.decorated_functions: list[Function] = []
        out.locate = self._location

    def _location(self) -> str:
        if self.module.name and self.node:
            return f"{self.module.name}:{self.node.start_point[0] + 1}"
        return self.script.location

    def value(self, node: Node | None) -> Value:
        raise NotImplementedError

    def call_listed(
        self, name: str, args: list[Value], options: dict[str, Value] | None = None
    ) -> Value:
        return Actions(self.out, name, args, options or {}).perform()

    def is_listed(self, name: str) -> bool:
        return canonical_name(name) in table(self.script.language)

    def exports(self, module: str) -> dict[str, Name]:
        names = (name.rpartition(".") for name in table(self.script.language))
        return {last: Name(f"{module}.{last}") for first, _, last in names if first == module}

    def children(self, node: Node) -> Value:
        values = [self.value(child) for child in node.named_children if child.type != "comment"]
        return values[0] if len(values) == 1 else unknown(*values)

    def typed(self, node: Node) -> Value:
        """A TypeScript expression with a type assertion."""
        return self.value(node.named_children[0])

    def skipped(self, node: Node) -> Value:
        return unknown()

    def name(self, node: Node) -> Value:
        name = source_of(node).replace("::", ".")
        if name in self.variables:
            return self.variables[name]
        if name == "ARGV" and self.script.args is not None:
            return Arguments(self.script_arguments())
        return Name(name)

    def environment(self, variable: Value) -> Value:
        return Actions(self.out, "", [variable], {}).variable()

    def as_value(self, value: Value) -> Value:
        """Where the environment object itself is used as a value, all its variables are read."""
        is_environment = isinstance(value, Name) and value.dotted in _ENVIRONMENTS
        return self.environment("") if is_environment else value

    def constant(self, node: Node) -> Value:
        return {"true": True, "false": False}.get(node.type, source_of(node).lstrip(":"))

    def string(self, node: Node) -> Value:
        return concatenate(list(self._pieces(node)))

    def _pieces(self, node: Node) -> Iterator[Value]:
        raw, at = node.text or b"", 0
        literal = node.type in _LITERAL
        for child in node.named_children:
            if literal:
                yield self._literal(raw[at : child.start_byte - node.start_byte])
                at = child.end_byte - node.start_byte
            if child.type in _LITERAL:
                yield from self._pieces(child)
            elif child.type.startswith("escape"):
                yield _unescaped(source_of(child))
            elif child.type == "interpolation":
                yield self.as_value(
                    self.value(child.named_child(0) if child.named_children else None)
                )
            elif child.type not in _DELIMITERS:
                yield self.value(child)
        if literal:
            yield self._literal(raw[at:])

    def _literal(self, raw: bytes) -> str:
        """The text of a literal. A `$name` that the shell could not resolve becomes unknown."""
        text = raw.decode("utf-8", "replace")
        if not isinstance(self.script.source, Unknown):
            return text
        pieces = _SHELL_VARIABLE.split(text)
        return concatenate([part for piece in pieces for part in (unknown(), piece)][1:])

    def backticks(self, node: Node) -> Value:
        self.out.code("bash", str(self.string(node)))
        return unknown()

    def sequence(self, node: Node) -> Value:
        items: list[Value] = []
        for child in node.named_children:
            value = self.value(child)
            spread = isinstance(value, list) and (
                "sp" in child.type or self.script.language == "perl"
            )
            if spread:
                items += value
            elif child.type != "comment":
                items.append(value)
        return items if len(items) <= _MOST_ITEMS else unknown(*items)

    def pair(self, node: Node) -> dict[str, Value]:
        key = field(node, "key", "name")
        named = self.value(key) if key and key.type == "string" else source_of(key).strip(":")
        is_computed = key and key.type != "string" and self.script.language == "python"
        kind = Data if isinstance(named, Data) or (is_computed and node.type == "pair") else str
        return {kind(named): self.value(field(node, "value"))}

    def shorthand(self, node: Node) -> dict[str, Value]:
        return {source_of(node): self.name(node)}

    def mapping(self, node: Node) -> Value:
        pairs = (self.value(child) for child in node.named_children)
        return {k: v for pair in pairs if isinstance(pair, dict) for k, v in pair.items()}

    def attribute(self, node: Node) -> Value:
        owner = self.value(field(node, "object"))
        return self.member(owner, source_of(field(node, "attribute", "property", "name")))

    def member(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Name):
            return self._library_member(owner, name)
        if isinstance(owner, Namespace):
            value = owner.get(name)
            if isinstance(value, Function) and not owner.is_module:
                return replace(value, receiver=owner)
            return unknown() if value is None else value
        if isinstance(owner, Options):
            return owner.get(name)
        if isinstance(owner, dict) and name in owner:
            return owner[name]
        return self._attribute_of_value(owner, name)

    def _library_member(self, owner: Name, name: str) -> Value:
        if owner.dotted in ("process.env", "Bun.env"):
            return self.environment(name)
        member = owner.member(name)
        if member.dotted in ("sys.argv", "process.argv", "Bun.argv"):
            return self.argv()
        if member.dotted == "yargs.argv":
            return Options(self.script_arguments())
        return "python3" if member.dotted == "sys.executable" else member

    def _attribute_of_value(self, owner: Value, name: str) -> Value:
        if name == "parent":
            return Actions(self.out, "", [owner], {}).parent()
        if name == "parents" and type(owner) is str:
            return [str(folder) for folder in islice(PurePosixPath(owner).parents, 9)]
        if name == "path" and is_pattern(owner):
            return owner
        if name == "name" and isinstance(owner, Handle):
            return owner.path
        return unknown() if name == "length" else unknown(owner)

    def script_arguments(self) -> list[str]:
        """The arguments that follow the script's name. One unknown stands for an unknown list."""
        if self.script.args is None:
            return [unknown()]
        return [unknown() if isinstance(arg, Unknown) else str(arg) for arg in self.script.args]

    def argv(self) -> Value:
        """The value of `sys.argv` or `process.argv`."""
        run, source = self.script.origin, self.script.source
        if self.script.args is not None:
            start = ["node"] if self.script.language == "javascript" else []
            return Arguments([*start, str(self.script.file), *self.script_arguments()])
        if not run or not (run.operands or source in run.args):
            return unknown()
        if source in run.args:
            args = run.args[run.args.index(source) :]
        else:
            is_named = _INTERPRETER.fullmatch(run.program) and run.operands[0] in run.args
            args = (
                run.args[run.args.index(run.operands[0]) :] if is_named else (unknown(), *run.args)
            )
            args = ("node", *args) if self.script.language == "javascript" else args
        return [unknown() if isinstance(arg, Unknown) else str(arg) for arg in args]

    def index(self, node: Node) -> Value:
        owner, key = [*map(self.value, node.named_children), None, None][:2]
        if isinstance(owner, list) and (tail := re.search(r"\[(\d):\]$", source_of(node))):
            return type(owner)(owner[int(tail[1]) :])
        if isinstance(owner, Name) and owner.dotted in _ENVIRONMENTS:
            return self.environment(key)
        if re.search(r"\[0?:[1-8]\]$", source_of(node)[-8:]) and _is_variable(owner):
            return unknown()  # The first few characters of a secret do not reveal it.
        if owner == Name("Dir"):
            return self.call_listed("Dir.glob", [key])
        if isinstance(owner, list) and type(key) is str and key.isdecimal() and len(key) < 9:
            if int(key) < len(owner):
                return owner[int(key)]
            return False if isinstance(owner, Arguments) and is_known(owner) else unknown()
        return self.member(owner, key) if type(key) is str else unknown(owner)

    def binary(self, node: Node) -> Value:
        operator, left = source_of(field(node, "operator")), self.value(field(node, "left"))
        is_and, is_or = operator in ("and", "&&"), operator in ("or", "||")
        if (is_and and left is False) or (is_or and left is True):
            return left
        right = self.value(field(node, "right"))
        if (is_and and truth(left)) or (is_or and left is False) or (is_and and right is False):
            return right
        return self.combine(operator, left, right)

    def combine(self, operator: str, left: Value, right: Value) -> Value:
        if operator in _COMPARISONS:
            return self._compare(operator, left, right)
        if operator == "+" and isinstance(left, list) and isinstance(right, list):
            return (left + right)[:_MOST_ITEMS]
        if operator in ("+", "."):
            return concatenate([left, right])
        if operator == "/" and (type(left) is str or isinstance(left, Data)):
            return join_path([left, right])
        if operator in ("or", "||", "??") and left and type(left) is str:
            return left
        if operator in ("or", "||", "??") and (name := _variable_name(left)):
            default = Actions(self.out, "", [name, right], {}).variable()
            return default if type(default) is str else unknown(left, right)
        if operator == "%":
            return fill(left, "%[sd]", right if isinstance(right, list) else [right])
        return unknown(left, right)

    def comparison(self, node: Node) -> Value:
        values = [self.value(child) for child in node.named_children]
        operator = " ".join(map(source_of, node.children_by_field_name("operators")))
        return self._compare(operator, *values) if len(values) == 2 else unknown()

    def _compare(self, operator: str, left: Value, right: Value) -> Value:
        """The result of a comparison, if it depends only on known text."""
        left, right = self._comparable(left), self._comparable(right)
        is_negated = operator in ("!=", "!==", "ne", "not in")
        if operator in ("in", "not in"):
            found = contains(right, left)
            return unknown() if found is None else found != is_negated
        if not is_negated and operator not in ("==", "===", "eq"):
            return unknown()
        is_decided = all(_is_text(side) or side is False for side in (left, right))
        if is_decided and (left, right) != (False, False):
            return (left == right) != is_negated
        return unknown()

    def _comparable(self, value: Value) -> Value:
        """For a comparison, a variable that nothing sets counts as missing."""
        name = _variable_name(value)
        if not name or not self.module.file:
            return value
        given = self.script.env.get(name, self.out.context.env.get(name))
        if given is None:  # A `.env` file may still set it.
            return value if {"dotenv", "load_dotenv"} & self.out.words else False
        return value if isinstance(given, Unknown) else str(given)

    def unary(self, node: Node) -> Value:
        operand = truth(self.children(node))
        is_not = source_of(node).startswith(("not", "!"))
        return not operand if is_not and operand is not None else unknown()


def _variable_name(value: Value) -> str | None:
    name = value.sources[0].variable if isinstance(value, Data) and value.sources else None
    return name if name and value == f"${{{name}}}" else None


def _is_variable(value: Value) -> bool:
    return isinstance(value, Data) and all(source.variable for source in value.sources)


def _unescaped(sequence: str) -> str:
    if sequence in ("{{", "}}"):
        return sequence[0]
    if re.fullmatch(r"\\([abfnrtv\n]|x[\da-fA-F]{2}|u[\da-fA-F]{4}|[0-3]?[0-7]{1,2})", sequence):
        return codecs.decode(sequence, "unicode_escape")
    return sequence[1:]
