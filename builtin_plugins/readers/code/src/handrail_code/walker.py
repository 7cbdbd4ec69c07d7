"""Walks Python, JavaScript, Ruby, Perl or PHP, and records the calls that would be made."""

from __future__ import annotations

from collections.abc import Sequence

from tree_sitter import Node

from handrail import Context, Script, lazy_pattern
from handrail_code.clients import client_call
from handrail_code.evaluator import Evaluator, Function, field, source_of
from handrail_code.values import (
    Data,
    Handle,
    Name,
    Value,
    is_pattern,
    narrowed,
    one_of,
    sources_in,
    text,
    unknown,
)

_NODES = {
    "name": "identifier constant scope_resolution global_variable bareword function import",
    "constant": "true false integer number simple_symbol autoquoted_bareword",
    "string": "string concatenated_string template_string bare_string heredoc_body string_literal "
    "interpolated_string_literal heredoc_content",
    "backticks": "subshell command_string",
    "sequence": "list tuple set array string_array expression_list list_expression",
    "pair": "pair keyword_argument",
    "shorthand": "shorthand_property_identifier",
    "mapping": "dictionary object hash",
    "attribute": "attribute member_expression",
    "index": "subscript subscript_expression element_reference",
    "binary": "binary_operator boolean_operator binary_expression binary",
    "comparison": "comparison_operator not_operator unary_expression unary",
    "assignment": "assignment assignment_expression variable_declarator named_expression "
    "augmented_assignment augmented_assignment_expression operator_assignment",
    "alias": "as_pattern",
    "imports": "import_statement import_from_statement",
    "loop": "for_statement for_in_statement for postfix_for_expression",
    "comprehension": "list_comprehension set_comprehension generator_expression "
    "dictionary_comprehension",
    "condition": "if_statement if unless if_modifier unless_modifier conditional_expression "
    "ternary_expression conditional_statement postfix_conditional_expression",
    "function": "function_definition function_declaration function_expression "
    "arrow_function lambda method",
    "methods": "class_definition class_declaration class",
    "returns": "return_statement",
    "call": "call call_expression new_expression method_call_expression",
    "heredoc": "heredoc_beginning",
}
_HANDLERS = {kind: handler for handler, kinds in _NODES.items() for kind in kinds.split()}
_UNPACKING = {"pattern_list", "tuple_pattern", "array_pattern", "left_assignment_list"}
_KEYWORD_ARGUMENTS = {"pair", "keyword_argument", "dictionary_splat", "hash_splat_argument"}
_ITERATING = {"forEach", "each", "map", "each_line", "flatMap"}
_BY_PREFIX = lazy_pattern(
    r"""for (\w+), *\w+ in os\.environ\.items\(\) if \1\.startswith\(["'](\w+)["']\)"""
)
_SKIPPING = lazy_pattern(r"\b(continue|next|return)\b")
_HOME = lazy_pattern(r"""(os\.environ|process\.env|ENV)(\.HOME|\[["']HOME["']\])""")
_NARROWING = 1000
"""What narrowing a variable costs, in characters."""
_ROUNDS = 50
_STEPS = 50_000


class Walker(Evaluator):
    handlers = _HANDLERS

    def __init__(self, script: Script, context: Context) -> None:
        super().__init__(script, context)
        self.steps = 0
        self._paths: set[str] = {"$_"}
        """The loop variables that take each path of a glob pattern."""
        self._returned: list[Value] = []

    def value(self, node: Node | None) -> Value:
        if node is None:
            return unknown()
        self.steps += 1
        value = getattr(self, self.handlers.get(node.type, "children"))(node)
        self.out.budget.spend_on(value)
        return value

    def bind(self, target: Node | None, value: Value) -> None:
        if target is None:
            return
        parts = target.named_children
        if target.type == "object_pattern":
            for part in parts:
                key = source_of(field(part, "key") or part)
                self.bind(field(part, "value") or part, self.member(value, key))
        elif target.type in _UNPACKING:
            fits = isinstance(value, list) and len(value) == len(parts)
            for index, part in enumerate(parts):
                self.bind(part, value[index] if fits else unknown(value))
        else:
            self.variables[source_of(target).removeprefix("my ")] = value

    def assignment(self, node: Node) -> Value:
        target, value = field(node, "left", "name"), self.value(field(node, "right", "value"))
        if operator := source_of(field(node, "operator")).removesuffix("="):
            value = self.combine(operator, self.value(target), value)
        if _HOME.fullmatch(source_of(target)):
            self.out.home = text(value)
        self.bind(target, value)
        return unknown()

    def alias(self, node: Node) -> Value:
        self.bind(field(node, "alias"), self.value(node.named_children[0]))

    def imports(self, node: Node) -> Value:
        if origin := field(node, "source"):
            self._import_bindings(node, text(self.value(origin)))
            return
        module = source_of(field(node, "module_name"))
        for name in node.children_by_field_name("name"):
            dotted = source_of(field(name, "name") or name)
            local = source_of(field(name, "alias")) or dotted
            self.variables[local] = Name(f"{module}.{dotted}".lstrip("."))
        if any(child.type == "wildcard_import" for child in node.children):
            self.variables.update(self.exports(module))

    def _import_bindings(self, node: Node, module: str) -> None:
        for child in node.named_children:
            if child.type == "identifier":
                self.variables[source_of(child)] = Name(module)
            elif child.type == "import_specifier":
                name = source_of(field(child, "name"))
                self.bind(field(child, "alias", "name"), Name(f"{module}.{name}"))
            else:
                self._import_bindings(child, module)

    def items(self, collection: Value) -> Sequence[Value]:
        """A value for each round of a loop. A pattern stands for all of its paths at once."""
        if isinstance(collection, list) and collection and self.steps < _STEPS:
            if len(collection) > _ROUNDS:
                return [*collection[:_ROUNDS], unknown(collection)]
            return list(collection)
        if getattr(collection, "is_mapping", False):
            return [unknown()]
        stands_for_each = isinstance(collection, Name) and bool(
            collection.arguments
        )  # Such as S3 objects.
        stands_for_each = stands_for_each or getattr(collection, "is_path", False)
        return [collection if stands_for_each else unknown(collection)]

    def loop(self, node: Node) -> Value:
        collection = field(node, "right", "list", "value")
        if collection is None:
            return self.children(node)
        for item in self.items(self.value(collection)):
            self.variables["$_"] = item
            self.bind_item(field(node, "left", "variable", "pattern"), item)
            self.value(field(node, "body", "block") or node.named_children[0])
        return unknown()

    def comprehension(self, node: Node) -> Value:
        results = self._clauses(node.named_children[1:], field(node, "body"))
        return results[0] if len(results) == 1 and isinstance(results[0], Data) else results

    def _clauses(self, clauses: list[Node], body: Node | None) -> list[Value]:
        if not clauses:
            return [self.value(body)]
        clause, *rest = clauses
        if clause.type != "for_in_clause":
            self.narrow(clause.named_children[0] if clause.named_children else None)
            return self._clauses(rest, body)
        results, collection = [], self.value(field(clause, "right"))
        if rest and (kept := _BY_PREFIX.fullmatch(f"{source_of(clause)} {source_of(rest[0])}")):
            names = (name for name in self.out.context.env if name.startswith(kept[2]))
            for source in sources_in([collection])[:1]:
                source.only = (kept[2], *names)
        for item in self.items(collection):
            self.bind_item(field(clause, "left"), item)
            results += self._clauses(rest, body)
        return results

    def condition(self, node: Node) -> Value:
        test = field(node, "condition") or node.named_children[min(1, node.named_child_count - 1)]
        branches = [child for child in node.named_children if child != test]
        skips = bool(self._paths and branches and _SKIPPING.search(source_of(branches[0])))
        before = self.narrow(test, skips=skips)
        values = [self.value(branch) for branch in branches]
        self.variables.update({} if skips else before)
        is_choice = len(values) == 2 and all(type(v) is str and "," not in v for v in values)
        return one_of(values) if is_choice else unknown(*values)

    def narrow(self, test: Node | None, *, skips: bool = False) -> dict[str, Value]:
        """Narrow loop variables to the paths that pass a test, and return their earlier values."""
        self.value(test)
        self.out.budget.spend(len(self._paths) * _NARROWING)
        before = {n: self.variables[n] for n in self._paths if is_pattern(self.variables.get(n))}
        for name, paths in before.items():
            self.variables[name] = narrowed(paths, source_of(test), negated=skips)
        return before

    def bind_item(self, target: Node | None, item: Value) -> None:
        self.bind(target, item)
        if is_pattern(item):
            self._paths.add(source_of(target))

    def function(self, node: Node) -> Value:
        listed = field(node, "parameters")
        parameters = listed.named_children if listed else node.children_by_field_name("parameter")
        function = Function(parameters, field(node, "body"))
        if name := field(node, "name"):
            self.bind(name, function)
        return function

    def methods(self, node: Node) -> Value:
        """Objects are not followed, so each method counts as called."""
        if not (body := field(node, "body")):
            return
        for child in body.named_children:
            defined = field(child, "definition") or child
            if field(defined, "body") and "class" not in defined.type:
                self.variables = self.variables.new_child()
                self.invoke(self.function(defined), [], {})
                self.variables = self.variables.parents
            else:
                self.value(child)

    def returns(self, node: Node) -> Value:
        self._returned.append(self.children(node))

    def invoke(self, function: Function, args: list[Value], options: dict[str, Value]) -> Value:
        if function.running or (function.called and self.steps > _STEPS):
            return unknown(*args)
        function.running = function.called = True
        outer, self._returned = self._returned, []
        self.variables = self.variables.new_child()
        if self.script.language == "ruby" and args:  # A block's parameter needs no name.
            self.variables.update({"_1": args[0], "it": args[0]})
        for index, parameter in enumerate(function.parameters):
            plain = parameter.named_children[:1] if "parameter" in parameter.type else []
            target = plain[0] if plain else parameter
            given = args[index] if index < len(args) else options.get(source_of(target))
            if parameter.type in ("list_splat_pattern", "rest_pattern", "splat_parameter"):
                target, given = (parameter.named_children or [target])[0], args[index:]
            given = self.value(field(parameter, "value")) if given is None else given
            self.bind_item(target, given)
        last = self.value(function.body)
        returned, self._returned = self._returned or [last], outer
        self.variables, function.running = self.variables.parents, False
        return returned[0] if len(returned) == 1 else unknown(*returned)

    def arguments(self, node: Node) -> tuple[list[Value], dict[str, Value]]:
        args: list[Value] = []
        options: dict[str, Value] = {}
        for listed in node.children_by_field_name("arguments"):
            is_list = listed.type in ("argument_list", "arguments", "list_expression")
            children = listed.named_children if is_list else [listed]
            for child in children:
                value = self.as_value(self.value(child))
                if child.type in _KEYWORD_ARGUMENTS:
                    options |= value if isinstance(value, dict) else {}
                elif child.type != "comment":
                    args += value if "sp" in child.type and isinstance(value, list) else [value]
        if block := field(node, "block"):
            args.append(self.function(block))
        return args, options

    def call(self, node: Node) -> Value:
        callee = field(node, "function", "constructor", "method")
        receiver, method = field(node, "receiver", "invocant"), source_of(callee)
        if callee and callee.type in ("attribute", "member_expression"):
            receiver = field(callee, "object")
            method = source_of(field(callee, "attribute", "property"))
        owner = self.value(receiver) if receiver else None
        target = self.value(callee) if receiver is None else None
        args, options = self.arguments(node)
        if isinstance(target, Function):
            return self.invoke(target, args, options)
        if target == Name("map") and len(args) == 2 and isinstance(args[0], Name):
            return [self.call_listed(args[0].dotted, [item]) for item in self.items(args[1])]
        plain = [arg for arg in args if not isinstance(arg, Function)]
        if receiver:
            result = self.method(owner, method, plain, options)
        elif isinstance(target, Name):
            result = client_call(self.out, target, plain, options)
            result = result or self.call_listed(target.dotted, plain, options)
        else:
            result = unknown(*plain)
        for callback in (arg for arg in args if isinstance(arg, Function)):
            result = self._call_back(callback, owner, method, result)
        return result

    def method(
        self, owner: Value, name: str, args: list[Value], options: dict[str, Value]
    ) -> Value:
        if isinstance(owner, Name):
            member = owner.member(name)
            if self.is_listed(member.dotted):
                return self.call_listed(member.dotted, args, options)
            if result := client_call(self.out, member, args, options):
                return result
        grows = name in ("append", "push", "extend") and isinstance(owner, list)
        if grows and len(owner) < _ROUNDS:
            owner += args[0] if name == "extend" and args and isinstance(args[0], list) else args
        return self.call_listed(f".{name}", [self.as_value(owner), *args], options)

    def _call_back(self, callback: Function, owner: Value, method: str, result: Value) -> Value:
        if method in ("filter", "select") and is_pattern(owner):
            return narrowed(owner, source_of(callback.body))
        if method in _ITERATING:
            return unknown(*(self.invoke(callback, [item], {}) for item in self.items(owner)))
        given = owner if method == "then" else result
        # Node's callbacks take an error first.
        args = [unknown(), given] if len(callback.parameters) == 2 else [given]
        return unknown(
            result if not isinstance(result, Handle) else None, self.invoke(callback, args, {})
        )

    def heredoc(self, node: Node) -> Value:
        """Find a heredoc's body, which follows the statement that opens it."""
        holder: Node | None = node
        while holder:
            following = holder.next_named_sibling
            if following and following.type in ("heredoc_body", "heredoc_content"):
                return self.string(following)
            holder = holder.parent
        return unknown()
