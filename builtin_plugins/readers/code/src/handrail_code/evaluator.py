"""Evaluates expressions. One class serves all grammars, which differ mostly in node names."""

from __future__ import annotations

import codecs
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from tree_sitter import Node

from handrail import Context, Script, Unknown, lazy_pattern
from handrail_code.actions import Actions, canonical_name, fill, table
from handrail_code.output import Output
from handrail_code.values import (
    Data,
    Handle,
    Name,
    Value,
    concatenate,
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


@dataclass(eq=False)
class Function:
    parameters: list[Node]
    body: Node | None
    running: bool = False
    called: bool = False


def source_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


class Evaluator:
    """Has a method for each kind of expression. `Walker` adds statements and calls."""

    def __init__(self, script: Script, context: Context) -> None:
        self.script, self.out = script, Output(script, context)
        self.variables: ChainMap[str, Value] = ChainMap({"__dirname": ".", "__dir__": "."})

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

    def name(self, node: Node) -> Value:
        name = source_of(node).replace("::", ".")
        return self.variables[name] if name in self.variables else Name(name)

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
        return self.member(owner, source_of(field(node, "attribute", "property")))

    def member(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Name):
            if owner.dotted in ("process.env", "Bun.env"):
                return self.environment(name)
            if (member := owner.member(name)).dotted in ("sys.argv", "process.argv"):
                return self.argv()
            return "python3" if member.dotted == "sys.executable" else member
        if isinstance(owner, dict) and name in owner:
            return owner[name]
        if name == "parent":
            return Actions(self.out, "", [owner], {}).parent()
        if name == "parents" and type(owner) is str:
            return [str(folder) for folder in islice(PurePosixPath(owner).parents, 9)]
        if name == "path" and is_pattern(owner):
            return owner
        if name == "name" and isinstance(owner, Handle):
            return owner.path
        return unknown() if name == "length" else unknown(owner)

    def argv(self) -> Value:
        run, source = self.script.origin, self.script.source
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
            return owner[int(tail[1]) :]
        if isinstance(owner, Name) and owner.dotted in _ENVIRONMENTS:
            return self.environment(key)
        if re.search(r"\[0?:[1-8]\]$", source_of(node)[-8:]) and _is_variable(owner):
            return unknown()  # The first few characters of a secret do not reveal it.
        if owner == Name("Dir"):
            return self.call_listed("Dir.glob", [key])
        if isinstance(owner, list) and type(key) is str and key.isdecimal() and len(key) < 9:
            return owner[int(key)] if int(key) < len(owner) else unknown()
        return self.member(owner, key) if type(key) is str else unknown(owner)

    def binary(self, node: Node) -> Value:
        left, right = self.value(field(node, "left")), self.value(field(node, "right"))
        return self.combine(source_of(field(node, "operator")), left, right)

    def combine(self, operator: str, left: Value, right: Value) -> Value:
        if operator in _COMPARISONS:
            return unknown()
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
        self.children(node)
        return unknown()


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
