"""Walks Python, JavaScript, Ruby, Perl or PHP, and records the calls that would be made.

The walker is built in layers: `Evaluator` has the expressions, `Flow` the statements, `Calls` the
functions and classes, and `Walker` the modules. A table maps each type of node to a method.
"""

from __future__ import annotations

from collections import ChainMap
from pathlib import Path

from tree_sitter import Node

from handrail import Context, Script
from handrail_code.calls import Calls
from handrail_code.evaluator import field, source_of
from handrail_code.modules import DEPTH, ModuleFinder
from handrail_code.objects import Ended, Function, Module, Namespace
from handrail_code.output import Output
from handrail_code.parsing import parse
from handrail_code.values import Name, Value, text, unknown
from handrail_kit.paths import portable

_NODES = {
    "name": "identifier constant scope_resolution global_variable bareword function import this "
    "self instance_variable type_identifier meta_property",
    "constant": "true false integer number simple_symbol autoquoted_bareword",
    "string": "string concatenated_string template_string bare_string heredoc_body string_literal "
    "interpolated_string_literal heredoc_content",
    "backticks": "subshell command_string",
    "sequence": "list tuple set array string_array expression_list list_expression",
    "pair": "pair keyword_argument",
    "shorthand": "shorthand_property_identifier",
    "mapping": "dictionary object hash",
    "attribute": "attribute member_expression member_access_expression",
    "index": "subscript subscript_expression element_reference",
    "binary": "binary_operator boolean_operator binary_expression binary",
    "comparison": "comparison_operator",
    "unary": "not_operator unary_expression unary unary_op_expression",
    "typed": "as_expression satisfies_expression non_null_expression",
    "skipped": "type_annotation interface_declaration type_alias_declaration ambient_declaration",
    "assignment": "assignment assignment_expression variable_declarator named_expression "
    "augmented_assignment augmented_assignment_expression operator_assignment field_definition "
    "public_field_definition",
    "alias": "as_pattern",
    "imports": "import_statement import_from_statement",
    "export": "export_statement",
    "block": "block statement_block compound_statement body_statement then else",
    "loop": "for_statement for_in_statement for postfix_for_expression",
    "comprehension": "list_comprehension set_comprehension generator_expression "
    "dictionary_comprehension",
    "condition": "if_statement if elsif unless if_modifier unless_modifier conditional_expression "
    "ternary_expression conditional_statement postfix_conditional_expression",
    "switch": "switch_statement",
    "match": "match_statement case",
    "function": "function_definition function_declaration function_expression arrow_function "
    "lambda method singleton_method method_definition method_declaration anonymous_function "
    "generator_function generator_function_declaration",
    "decorated": "decorated_definition",
    "class_definition": "class_definition class_declaration abstract_class_declaration class "
    "module",
    "returns": "return_statement return",
    "leaves": "raise_statement throw_statement break_statement continue_statement",
    "call": "call call_expression new_expression method_call_expression",
    "heredoc": "heredoc_beginning",
}
_HANDLERS = {kind: handler for handler, kinds in _NODES.items() for kind in kinds.split()}
_INCLUDING = ("require", "import", "require_relative", "load", "importlib.import_module")
_FILE_STEPS = 30_000
_IMPORT_STEPS = 10_000
"""The steps after which the top level of an imported file only defines functions and classes."""
_DEFINING = {"function", "decorated", "class_definition", "export", "imports"}


class Walker(Calls):
    handlers = _HANDLERS

    def __init__(self, script: Script, context: Context, out: Output) -> None:
        super().__init__(script, context, out)
        self.finder = ModuleFinder(script, context)
        self._loaded: dict[Path, Namespace] = {}
        self._trees: list[Node] = []  # A node's id is unique only while its tree is alive.
        self.variables = self._globals(self.module)

    def value(self, node: Node | None) -> Value:
        if node is None or (self.module.name and self.steps > _FILE_STEPS):
            return unknown()
        self.steps += 1
        outer, self.node = self.node, node
        value = getattr(self, self.handlers.get(node.type, "children"))(node)
        self.node = outer
        self.out.budget.spend_on(value)
        return value

    def _globals(self, module: Module) -> ChainMap[str, Value]:
        """The variables that the language defines in every module."""
        folder = portable(module.file.parent) if module.file else "."
        names: dict[str, Value] = dict.fromkeys(("__dirname", "__dir__", "__DIR__"), folder)
        names["__name__"] = "imported" if module.depth or self.out.runs_tests else "__main__"
        if module.file:
            file = str(module.file)
            names |= dict.fromkeys(("__file__", "__filename", "__FILE__"), file)
            names["import.meta"] = {"url": f"file://{file}", "dirname": folder, "filename": file}
        if self.script.language == "javascript":
            names["exports"] = {}
            names["module"] = Namespace({"exports": names["exports"]}, is_module=True)
        return ChainMap(names)

    def name(self, node: Node) -> Value:
        value = super().name(node)
        if self.script.language != "ruby" or (node.parent and field(node.parent, "method") == node):
            return value
        # Ruby calls a method that is only named.
        if isinstance(value, Function):
            return self.invoke(value, [], {})
        return Ended.PROGRAM if value in (Name("exit"), Name("abort")) else value

    def call_listed(
        self, name: str, args: list[Value], options: dict[str, Value] | None = None
    ) -> Value:
        if name in _INCLUDING and args and (loaded := self.load(args[0], name)):
            return self._required(loaded)
        return super().call_listed(name, args, options)

    def load(self, specifier: Value, keyword: str = "import") -> Namespace | None:
        """Walk one of the project's own modules, once. Returns None for any other module."""
        if type(specifier) is not str or self.module.depth >= DEPTH:
            return None
        file = self.finder.find(specifier, self.module.file, keyword)
        if file is None or file in self._loaded:
            return self._loaded[file] if file else None
        if (source := self.finder.read(file)) is None:
            return None
        module = Module(file, self.out.context.name(file), self.module.depth + 1)
        scope = self._globals(module)
        if self.script.language not in ("python", "javascript"):  # Definitions are global there.
            own, scope = scope.maps[0], ChainMap(self.variables.maps[-1])
            before = {name: scope[name] for name in own if name in scope}
            scope.update(own)
        else:
            before = {}
        self._loaded[file] = Namespace(scope.maps[0], is_module=True)
        outer, self.variables, self.module = (self.variables, self.module), scope, module
        try:
            self._walk_imported(source, file)
        finally:
            scope.update(before)
            self.variables, self.module = outer
        return self._loaded[file]

    def _walk_imported(self, source: str, file: Path) -> None:
        self.out.add_source(source)
        self._trees.append(root := parse(self.script.language, source, file))
        self.hoist(root.named_children)
        for statement in root.named_children:
            if self.steps < _IMPORT_STEPS or self.handlers.get(statement.type) in _DEFINING:
                self.value(statement)

    def _required(self, module: Namespace) -> Value:
        """What `require` returns: `module.exports` if the file has set that."""
        holder = module.get("module")
        return (holder.get("exports") if isinstance(holder, Namespace) else None) or module

    def imports(self, node: Node) -> Value:
        if self.script.language == "python":
            self._python_import(node)
        elif (origin := field(node, "source")) and not source_of(node).startswith("import type "):
            specifier = text(self.value(origin))
            self._import_bindings(node, self.load(specifier) or Name(specifier))

    def _python_import(self, node: Node) -> None:
        package = source_of(field(node, "module_name"))
        loaded = self.load(package) if package else None
        for name in node.children_by_field_name("name"):
            dotted, alias = source_of(field(name, "name") or name), source_of(field(name, "alias"))
            full = f"{package}.{dotted}" if package.strip(".") else package + dotted
            value = loaded.get(dotted) if loaded else None
            if value is None:
                value = self.load(full) or Name(full.lstrip("."))
            first, *inner = (alias or dotted).split(".")
            if inner and isinstance(value, Namespace):  # `import a.b` defines `a`.
                for part in reversed(inner):
                    value = Namespace({part: value}, is_module=True)
                self.variables[first] = value
            else:
                self.variables[alias or dotted] = value
        if any(child.type == "wildcard_import" for child in node.children):
            names = loaded.members if loaded else self.exports(package)
            self.variables.update({k: v for k, v in names.items() if not k.startswith("_")})

    def _import_bindings(self, node: Node, module: Namespace | Name) -> None:
        for child in node.named_children:
            if child.type == "identifier":
                is_default = node.type == "import_clause"
                self.variables[source_of(child)] = self._default(module) if is_default else module
            elif child.type in ("import_specifier", "export_specifier"):
                name = source_of(field(child, "name"))
                self.bind(field(child, "alias", "name"), self._exported(module, name))
            else:
                self._import_bindings(child, module)

    def _default(self, module: Namespace | Name) -> Value:
        if isinstance(module, Name):
            return module
        return module.get("default") or self._required(module)

    def _exported(self, module: Namespace | Name, name: str) -> Value:
        if isinstance(module, Name):
            return module.member(name)
        value = module.get(name)
        return self.member(self._required(module), name) if value is None else value

    def export(self, node: Node) -> Value:
        """Every top-level name counts as exported, so only other names need to be defined."""
        if origin := field(node, "source"):
            loaded = self.load(text(self.value(origin)))
            if loaded and any(child.type == "*" for child in node.children):
                self.variables.update({**loaded.members, **self.variables})
            elif loaded:
                self._import_bindings(node, loaded)
        elif exported := field(node, "declaration", "value"):
            value = self.value(exported)
            if any(child.type == "default" for child in node.children):
                self.variables["default"] = value
        else:
            self._import_bindings(node, Namespace(self.variables.maps[0], is_module=True))
        return unknown()

    def heredoc(self, node: Node) -> Value:
        """Find a heredoc's body, which follows the statement that opens it."""
        holder: Node | None = node
        while holder:
            following = holder.next_named_sibling
            if following and following.type in ("heredoc_body", "heredoc_content"):
                return self.string(following)
            holder = holder.parent
        return unknown()
