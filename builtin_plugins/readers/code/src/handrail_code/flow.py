"""Evaluates statements: assignments, blocks, conditions and loops."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from handrail import lazy_pattern
from handrail_code.evaluator import Evaluator, field, source_of, truth
from handrail_code.objects import Ended, Namespace
from handrail_code.values import (
    Arguments,
    Data,
    Name,
    Value,
    is_known,
    is_pattern,
    narrowed,
    one_of,
    sources_in,
    text,
    unknown,
)

ROUNDS = 50
STEPS = 50_000
_UNPACKING = {"pattern_list", "tuple_pattern", "array_pattern", "left_assignment_list"}
_WITH_DEFAULT = {"assignment_pattern", "object_assignment_pattern"}
_MEMBERS = {"attribute", "member_expression", "member_access_expression"}
_HOISTED = {"function_declaration", "subroutine_declaration_statement"}
_ELSE_IF = {"elif_clause", "else_if_clause"}
_BY_PREFIX = lazy_pattern(
    r"""for (\w+), *\w+ in os\.environ\.items\(\) if \1\.startswith\(["'](\w+)["']\)"""
)
_SKIPPING = lazy_pattern(r"\b(continue|next|return)\b")
_HOME = lazy_pattern(r"""(os\.environ|process\.env|ENV)(\.HOME|\[["']HOME["']\])""")
_IS_MAIN = lazy_pattern(
    r"require\.main|import\.meta\.(main|url|filename)|module\.parent|__FILE__|\bcaller\b"
)
_QUOTED_WORD = lazy_pattern(r"""\s*["']([\w:.-]+)["']\s*""")
_NARROWING = 1000
"""The cost of narrowing a variable, in characters."""


class Flow(Evaluator):
    def bind(self, target: Node | None, value: Value, *, declares: bool = True) -> None:
        """Give a value to a name, a member or a pattern of names."""
        if target is None:
            return
        parts = target.named_children
        if target.type == "object_pattern":
            for part in parts:
                key = source_of(field(part, "key", "left") or part)
                self.bind(field(part, "value") or part, self.member(value, key))
        elif target.type in _WITH_DEFAULT:
            default = self.value(field(target, "right"))
            self.bind(field(target, "left"), default if value is False else value)
        elif target.type in _UNPACKING:
            self._unpack(target, value)
        elif target.type in _MEMBERS:
            owner = self.value(field(target, "object"))
            members = owner.members if isinstance(owner, Namespace) else owner
            if isinstance(members, dict):
                name = source_of(field(target, "attribute", "property", "name"))
                members[name] = self._replacing(name, members.get(name), value)
        else:
            name = source_of(target).removeprefix("my ")
            scope = self.variables.maps[0]
            if target.type == "instance_variable":
                scope = self.variables.maps[-1]
            elif not declares:  # JavaScript assigns to the nearest variable of that name.
                scope = next((each for each in self.variables.maps if name in each), scope)
            scope[name] = self._replacing(name, scope.get(name), value)

    def _replacing(self, name: str, old: Value, new: Value) -> Value:
        """The value to store. The assignment may be conditional, so `old` may also remain."""
        if old is None or old is new:
            return new
        self.reassigned.add(name.lstrip("$@"))
        return unknown() if isinstance(new, bool) else new

    def _unpack(self, target: Node, value: Value) -> None:
        parts = target.named_children
        if target.type == "array_pattern" and isinstance(value, list):
            for part in parts:  # JavaScript allows gaps, as in `[, , path] = process.argv`.
                commas = (c for c in target.children if c.type == ",")
                index = sum(comma.start_byte < part.start_byte for comma in commas)
                is_complete = isinstance(value, Arguments) and is_known(value)
                missing = False if is_complete else unknown(value)
                if part.type == "rest_pattern":
                    self.bind(part.named_child(0), type(value)(value[index:]))
                else:
                    self.bind(part, value[index] if index < len(value) else missing)
            return
        fits = isinstance(value, list) and len(value) == len(parts)
        for index, part in enumerate(parts):
            self.bind(part, value[index] if fits else unknown(value))

    def assignment(self, node: Node) -> Value:
        target, given = field(node, "left", "name", "property"), field(node, "right", "value")
        value = self.value(given)
        if operator := source_of(field(node, "operator")).removesuffix("="):
            value = self.combine(operator, self.value(target), value)
        if _HOME.fullmatch(source_of(target)):
            self.out.home = text(value)
        is_javascript = self.script.language == "javascript"
        self.bind(target, value, declares=not (is_javascript and "assignment" in node.type))
        return unknown()

    def alias(self, node: Node) -> Value:
        self.bind(field(node, "alias"), self.value(node.named_children[0]))

    def block(self, node: Node) -> Value:
        return self.statements(node.named_children)

    def statements(self, nodes: Sequence[Node]) -> Value:
        """Evaluate statements in order, up to one that certainly leaves the block."""
        self.hoist(nodes)
        values = []
        for node in nodes:
            if node.type != "comment":
                values.append(self.value(node))
                if isinstance(values[-1], Ended):
                    return values[-1]
        return values[0] if len(values) == 1 else unknown(*values)

    def hoist(self, nodes: Sequence[Node]) -> None:
        """In JavaScript, Perl and PHP, a function can be called above its definition."""
        is_php = self.script.language == "php"
        for node in nodes:
            declared = field(node, "declaration") or node
            if declared.type in _HOISTED or (is_php and declared.type == "function_definition"):
                self.value(declared)

    def leaves(self, node: Node) -> Value:
        self.children(node)
        return Ended.BLOCK

    def items(self, collection: Value) -> Sequence[Value]:
        """A value for each round of a loop. A pattern stands for all of its paths at once."""
        if isinstance(collection, list) and collection and self.steps < STEPS:
            if len(collection) > ROUNDS:
                return [*collection[:ROUNDS], unknown(collection)]
            return list(collection)
        if getattr(collection, "is_mapping", False):
            return [unknown()]
        is_listing = isinstance(collection, Name) and bool(collection.arguments)  # Of S3 objects.
        stands_for_each = is_listing or getattr(collection, "is_path", False)
        return [collection if stands_for_each else unknown(collection)]

    def loop(self, node: Node) -> Value:
        collection = field(node, "right", "list", "value")
        if collection is None:
            self.children(node)
            return unknown()
        for item in self.items(self.value(collection)):
            self.variables["$_"] = item
            self.bind_item(field(node, "left", "variable", "pattern"), item)
            self.value(field(node, "body", "block") or node.named_children[0])
        return unknown()

    def bind_item(self, target: Node | None, item: Value) -> None:
        """Give a loop variable or a parameter its value, which does not count as reassigning it."""
        self.variables.maps[0].pop(source_of(target), None)
        self.bind(target, item)
        if is_pattern(item):
            self.path_variables.add(source_of(target))

    def comprehension(self, node: Node) -> Value:
        results = self._clauses(node.named_children[1:], field(node, "body"))
        return results[0] if len(results) == 1 and isinstance(results[0], Data) else results

    def _clauses(self, clauses: list[Node], body: Node | None) -> list[Value]:
        if not clauses:
            return [self.value(body)]
        clause, *rest = clauses
        if clause.type != "for_in_clause":
            test = clause.named_children[0] if clause.named_children else None
            if self.decide(test) is False:
                return []
            self._narrow(test)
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

    def decide(self, test: Node | None) -> bool | None:
        """Evaluate a condition. Returns None if it could go either way."""
        value, source = self.value(test), source_of(test)
        if self.module.file and _IS_MAIN.search(source):
            is_negated = bool(re.search(r"^\(?!|!==?", source))
            asks_for_importer = "module.parent" in source or "caller" in source
            return (self.module.depth == 0) ^ is_negated ^ asks_for_importer
        if not self.reassigned.isdisjoint(re.findall(r"\w+", source)):
            return None
        return truth(value)

    def condition(self, node: Node) -> Value:
        test = field(node, "condition") or node.named_children[min(1, node.named_child_count - 1)]
        branches = [c for c in node.named_children if c != test and c.type != "comment"]
        negated = any(child.type == "unless" and not child.is_named for child in node.children)
        return self._branches(test, branches, negated=negated)

    def _branches(self, test: Node | None, branches: list[Node], *, negated: bool = False) -> Value:
        """Evaluate the branches that may run. The first is for when the test holds."""
        outcome = self.decide(test)
        if not branches:
            return unknown()
        if outcome is not None:
            taken = outcome != negated
            return self.value(branches[0]) if taken else self._otherwise(branches[1:])
        skips = bool(self.path_variables and _SKIPPING.search(source_of(branches[0])))
        before = self._narrow(test, skips=skips)
        outer, self.out.skips_sql = self.out.skips_sql, self.out.skips_sql or self.module.depth > 0
        try:
            values = [self.value(branches[0]), self._otherwise(branches[1:])]
        finally:
            self.out.skips_sql = outer
        if not skips:
            self.variables.update(before)
        is_choice = all(type(value) is str and "," not in value for value in values)
        return one_of(values) if is_choice else unknown(*values)

    def _otherwise(self, branches: list[Node]) -> Value:
        if not branches:
            return unknown()
        first, *rest = branches
        if first.type in _ELSE_IF:
            body = field(first, "consequence", "body") or first
            return self._branches(field(first, "condition"), [body, *rest])
        values = [self.value(branch) for branch in branches]
        return unknown(*values) if rest else values[0]

    def _narrow(self, test: Node | None, *, skips: bool = False) -> dict[str, Value]:
        """Narrow loop variables to the paths that pass a test, and return their earlier values."""
        self.out.budget.spend(len(self.path_variables) * _NARROWING)
        values = {name: self.variables.get(name) for name in self.path_variables}
        before: dict[str, Value] = {n: value for n, value in values.items() if is_pattern(value)}
        for name, paths in before.items():
            self.variables[name] = narrowed(paths, source_of(test), negated=skips)
        return before

    def match(self, node: Node) -> Value:
        """Python's `match` and Ruby's `case`. If the subject is known, other arms are skipped."""
        subject_node = field(node, "subject", "value")
        subject = self.value(subject_node)
        is_decided = subject is False or truth(subject) is not None
        is_decided &= self.reassigned.isdisjoint(re.findall(r"\w+", source_of(subject_node)))
        values = []
        for arm in (field(node, "body") or node).named_children:
            if arm == subject_node or arm.type == "comment":
                continue
            texts = _texts_of_arm(arm) if is_decided else None
            if texts is None or subject in texts:
                values.append(self.value(field(arm, "consequence", "body") or arm))
                if texts and not field(arm, "guard"):
                    break
        return unknown(*values)

    def switch(self, node: Node) -> Value:
        """JavaScript's `switch`. If its subject is known, only the matching case runs."""
        subject_node, body = field(node, "value", "condition"), field(node, "body")
        subject = self.value(subject_node)
        cases = [case for case in body.named_children if case.type != "comment"] if body else []
        labels = [self.value(label) if (label := field(c, "value")) else None for c in cases]
        is_decided = subject is False or truth(subject) is not None
        if not is_decided or source_of(subject_node).strip("()") in self.reassigned:
            return unknown(*map(self.children, cases))
        if not all(label is None or type(label) is str for label in labels):
            return unknown(*map(self.children, cases))
        label = subject if subject in labels else None
        if label in labels:
            following = cases[labels.index(label) :]
            self.statements([child for case in following for child in case.named_children])
        return unknown()


def _texts_of_arm(arm: Node) -> list[str] | None:
    """The texts that an arm of a `match` accepts, or None if it has any other kind of pattern."""
    patterns = (child for child in arm.named_children if child.type.endswith("pattern"))
    choices = "|".join(map(source_of, patterns)).split("|")
    texts = [found[1] for choice in choices if (found := _QUOTED_WORD.fullmatch(choice))]
    return texts if len(texts) == len(choices) else None
