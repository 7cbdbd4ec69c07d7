"""The parts of the walker that are specific to PHP."""

from __future__ import annotations

from tree_sitter import Node

from handrail_code.databases import note_connection
from handrail_code.evaluator import field, source_of
from handrail_code.objects import Namespace
from handrail_code.values import Value, unknown
from handrail_code.walker import Walker

_INCLUDES = [
    f"{verb}{once}_expression" for verb in ("require", "include") for once in ("", "_once")
]


class PhpWalker(Walker):
    handlers = Walker.handlers | {
        "name": "name",
        "variable_name": "variable",
        "encapsed_string": "string",
        "shell_command_expression": "backticks",
        "array_creation_expression": "sequence",
        "function_call_expression": "call",
        "member_call_expression": "call",
        "scoped_call_expression": "call",
        "object_creation_expression": "new",
        "exit_statement": "leaves",
        **dict.fromkeys(_INCLUDES, "include"),
        "echo_statement": "echo",
        "print_intrinsic": "echo",
        "foreach_statement": "foreach",
    }

    def variable(self, node: Node) -> Value:
        return self.variables.get(source_of(node), unknown())

    def new(self, node: Node) -> Value:
        name, *rest = node.named_children
        args = [self.value(child) for listed in rest for child in listed.named_children]
        if isinstance(defined := self.value(name), Namespace):
            return self.instantiate(defined, args, {})
        note_connection(self.out, source_of(name), args, {})
        return unknown()

    def include(self, node: Node) -> Value:
        self.load(self.children(node))
        return unknown()

    def echo(self, node: Node) -> Value:
        return self.call_listed("echo", [self.children(node)])

    def foreach(self, node: Node) -> Value:
        collection, target = [*node.named_children, None, None][:2]
        for item in self.items(self.value(collection)):
            self.bind_item(target, item)
            self.value(field(node, "body"))
        return unknown()
