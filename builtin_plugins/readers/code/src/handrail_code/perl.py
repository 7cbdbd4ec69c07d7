"""The parts of the walker that are specific to Perl."""

from __future__ import annotations

import re

from tree_sitter import Node

from handrail import lazy_pattern
from handrail_code.actions import Actions
from handrail_code.evaluator import field, source_of
from handrail_code.objects import Function
from handrail_code.values import Handle, Name, Value, pattern, text, unknown
from handrail_code.walker import Walker

_MODE = lazy_pattern(r"\s*(\+?>>|\+?[<>]|)\s*(.*)", re.DOTALL)


class PerlWalker(Walker):
    handlers = Walker.handlers | {
        "scalar": "variable",
        "array": "variable",
        "hash": "variable",
        "hash_element_expression": "element",
        "quoted_word_list": "words",
        "fileglob_expression": "glob",
        "readline_expression": "readline",
        "heredoc_token": "heredoc",
        "subroutine_declaration_statement": "function",
        "anonymous_subroutine_expression": "function",
        "anonymous_hash_expression": "hash",
        "function_call_expression": "builtin",
        "ambiguous_function_call_expression": "builtin",
        "func1op_call_expression": "builtin",
        "eval_expression": "builtin",
        "require_expression": "include",
        "use_statement": "include",
    }

    def variable(self, node: Node) -> Value:
        name = source_of(node).replace("{", "").replace("}", "")
        if name == "@ARGV" and name not in self.variables and isinstance(argv := self.argv(), list):
            return argv[1:]
        return self.environment("") if name == "%ENV" else self.variables.get(name, unknown())

    def include(self, node: Node) -> Value:
        if named := field(node, "module") or next(iter(node.named_children), None):
            is_file = "string" in named.type
            self.load(self.value(named) if is_file else source_of(named).replace("::", "/"))
        return unknown()

    def element(self, node: Node) -> Value:
        key = self.value(field(node, "key"))
        return self.environment(key) if source_of(node).startswith("$ENV{") else unknown()

    def hash(self, node: Node) -> Value:
        self.children(node)
        return {}

    def words(self, node: Node) -> Value:
        return source_of(field(node, "content")).split()

    def glob(self, node: Node) -> Value:
        glob = self.string(node)
        return pattern(glob) if type(glob) is str else unknown()

    def readline(self, node: Node) -> Value:
        self.variables["$_"] = line = unknown(self.variables.get(source_of(node).strip("<>")))
        return line

    def builtin(self, node: Node) -> Value:
        head = field(node, "function") or node.children[0]
        name = source_of(head).lstrip("&").replace("::", ".")
        others = [child for child in node.named_children if child != head]
        handle = next((source_of(c) for c in others if c.type == "indirect_object"), "")
        nodes = _argument_nodes(others)
        args = [self.value(child) for child in nodes] or [self.variables.get("$_", unknown())]
        if isinstance(target := self.variables.get(handle or name.rpartition(".")[2]), Handle):
            target.written += args
        elif isinstance(target, Function):
            return self.invoke(target, args, {})
        elif name == "open" and len(args) > 1:
            self.bind(nodes[0], self._open(args[1:]))
        elif not (name == "eval" and nodes and nodes[0].type == "block"):
            return self.call_listed(name or "_", args)
        return unknown()

    def name(self, node: Node) -> Value:
        value = super().name(node)
        if node.type != "function" or node.parent is None or "call" in node.parent.type:
            return value
        # A function without arguments works on `$_`.
        given = [self.variables.get("$_", unknown())]
        return self.call_listed(value.dotted, given) if isinstance(value, Name) else value

    def _open(self, args: list[Value]) -> Value:
        first = text(args[0])
        if "|" in first:
            command = args[1:] or [first.strip("| ")]
            return self.call_listed("system", command)
        found = _MODE.fullmatch(first)
        assert found
        path = found[2] if type(first) is str else unknown()
        if len(args) > 1:  # The form with three arguments.
            path = args[1]
        mode = {">": "w", ">>": "a", "+<": "r+", "+>": "w"}.get(found[1], "r")
        return Actions(self.out, "open", [path, mode], {}).open()


def _argument_nodes(children: list[Node]) -> list[Node]:
    nodes = []
    for child in children:
        if child.type == "list_expression":
            nodes += child.named_children
        elif child.type != "indirect_object":
            nodes.append(child)
    return nodes
