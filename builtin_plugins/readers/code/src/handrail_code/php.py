"""The parts of the walker that are specific to PHP."""

from __future__ import annotations

from tree_sitter import Node

from handrail_code.evaluator import field, source_of
from handrail_code.values import Value, unknown
from handrail_code.walker import Walker


class PhpWalker(Walker):
    handlers = Walker.handlers | {
        "name": "name",
        "variable_name": "variable",
        "encapsed_string": "string",
        "shell_command_expression": "backticks",
        "array_creation_expression": "sequence",
        "function_call_expression": "call",
        "member_call_expression": "member_call",
        "echo_statement": "echo",
        "print_intrinsic": "echo",
        "foreach_statement": "foreach",
    }

    def variable(self, node: Node) -> Value:
        return self.variables.get(source_of(node), unknown())

    def member_call(self, node: Node) -> Value:
        owner = self.value(field(node, "object"))
        return self.method(owner, source_of(field(node, "name")), *self.arguments(node))

    def echo(self, node: Node) -> Value:
        return self.call_listed("echo", [self.children(node)])

    def foreach(self, node: Node) -> Value:
        collection, target = [*node.named_children, None, None][:2]
        for item in self.items(self.value(collection)):
            self.bind_item(target, item)
            self.value(field(node, "body"))
        return unknown()
