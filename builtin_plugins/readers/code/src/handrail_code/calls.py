"""Evaluates calls, and the functions and classes that the code defines."""

from __future__ import annotations

import re
from dataclasses import replace

from tree_sitter import Node

from handrail import lazy_pattern
from handrail_code import databases
from handrail_code.clients import client_call
from handrail_code.command_line import Options, Parser
from handrail_code.evaluator import field, source_of
from handrail_code.flow import ROUNDS, STEPS, Flow
from handrail_code.objects import Ended, Function, Namespace
from handrail_code.values import Handle, Name, Value, is_pattern, narrowed, unknown

_KEYWORD_ARGUMENTS = {"pair", "keyword_argument", "dictionary_splat", "hash_splat_argument"}
_REST_PARAMETERS = {"list_splat_pattern", "rest_pattern", "splat_parameter"}
_REPEAT_STEPS = 5000
"""The steps after which each function of an imported module is followed only once."""
_CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct")
_ITERATING = {"forEach", "each", "map", "each_line", "flatMap"}
_MAPPING = {"map", "imap", "imap_unordered"}
_SUBMITTING = {"submit", "to_thread"}
_EXITS = {"sys.exit", "exit", "quit", "os._exit", "process.exit", "Deno.exit", "abort", "die"}
_RUNS_CALLBACK = lazy_pattern(
    r"then|catch|finally|Promise|set(Timeout|Immediate)|nextTick|\$?transaction|begin|connect|ready"
    r"|serialize|query|run\w*|exec|main|listen|question|register|tap|times|retry|with[A-Z_]\w*"
    r"|each\w*|forEach|map|flatMap|filter|select|reduce|some|every|describe|test|it|(before|after)\w*"
)
"""Library functions that call a callback by themselves, and not only when an event occurs."""
_STARTUP_EVENTS = ("open", "connect", "connected", "ready", "exit")
_OPTION_PARSERS = lazy_pattern(
    r"(.*\.)?(minimist|mri|parseArgs|opts|meow|yargs-parser)(\.default)?|yargs.*\.(parse|parseSync)"
)
_COMMAND_DECORATOR = lazy_pattern(r"""@(\w+)\.(?:command|group)\b(?:\((?:name=)?["']([\w-]+))?""")


class Calls(Flow):
    def function(self, node: Node) -> Value:
        listed = field(node, "parameters")
        parameters = listed.named_children if listed else node.children_by_field_name("parameter")
        name = source_of(field(node, "name"))
        function = Function(parameters, field(node, "body"), self.variables, self.module, name)
        if node.parent and node.parent.type == "object":  # `{ run() {} }`
            return {name: function}
        if name:
            self.variables[name] = function
        return function

    def decorated(self, node: Node) -> Value:
        *decorators, definition = node.named_children
        function = self.value(definition)
        if isinstance(function, Function):
            function.decorators = " ".join(map(source_of, decorators))
            self.decorated_functions.append(function)
        return function

    def class_definition(self, node: Node) -> Value:
        body, name = field(node, "body"), field(node, "name")
        heading = [child for child in node.named_children if child not in (body, name)]
        base_names = re.findall(r"\w+", " ".join(map(source_of, heading)))[:8]
        bases = [self.variables.get(each) for each in base_names]
        outer, self.variables = self.variables, self.variables.new_child()
        if body:
            self.children(body)
        members, self.variables = dict(self.variables.maps[0]), outer
        defined = Namespace(members, [base for base in bases if isinstance(base, Namespace)][:2])
        self.bind(name, defined)
        for method in [member for member in members.values() if isinstance(member, Function)]:
            if self.script.language != "ruby":  # Only Ruby's methods see each other by name.
                method.scope = outer
            if not self.module.file:  # Inline code has no reason to define what it never uses.
                self.invoke(replace(method, receiver=defined), [], {})
        return defined

    def instantiate(self, of: Namespace, args: list[Value], options: dict[str, Value]) -> Value:
        instance = Namespace(parents=[of])
        for name in _CONSTRUCTORS:
            if isinstance(constructor := self.member(instance, name), Function):
                self.invoke(constructor, args, options)
        return instance

    def returns(self, node: Node) -> Value:
        self.returned.append(self.children(node))
        return Ended.BLOCK

    def invoke(self, function: Function, args: list[Value], options: dict[str, Value]) -> Value:
        key = function.body.id if function.body else 0
        most_steps = _REPEAT_STEPS if function.module.depth else STEPS
        if key in self.running or (key in self.called and self.steps > most_steps):
            return unknown(*args)
        self.running.add(key)
        self.called.add(key)
        outer = self.variables, self.module, self.returned
        self.variables, self.module, self.returned = function.scope.new_child(), function.module, []
        try:
            self._bind_parameters(function, args, options)
            last = self.value(function.body)
            returned = self.returned or [last]
        finally:
            self.variables, self.module, self.returned = outer
            self.running.discard(key)
        if last is Ended.PROGRAM and returned[0] is last:
            return last
        is_single = len(returned) == 1 and not isinstance(returned[0], Ended)
        return returned[0] if is_single else unknown(*returned)

    def _bind_parameters(
        self, function: Function, args: list[Value], options: dict[str, Value]
    ) -> None:
        language = self.script.language
        if function.receiver:
            self.variables.update(dict.fromkeys(("this", "$this", "self"), function.receiver))
            if language == "python" and "@staticmethod" not in function.decorators:
                args = [function.receiver, *args]
        if language == "ruby" and args:  # A block's parameter needs no name.
            self.variables.update({"_1": args[0], "it": args[0]})
        elif language == "perl":
            self.variables["@_"] = args
        is_command = not args and _COMMAND_DECORATOR.search(function.decorators)
        command_line = Options(self.script_arguments()) if is_command else None
        for index, parameter in enumerate(function.parameters):
            target = _parameter_name(parameter)
            given = args[index] if index < len(args) else options.get(source_of(target))
            if parameter.type in _REST_PARAMETERS:
                given = args[index:]
            elif command_line:
                given = _from_command_line(command_line, source_of(target), function)
            if given is None:
                given = self.value(field(parameter, "value", "right", "default_value"))
            self.bind_item(target, given)

    def run_subcommands(self) -> None:
        """Call the click or Typer commands that the script's arguments name."""
        found = [(f, _COMMAND_DECORATOR.search(f.decorators)) for f in self.decorated_functions]
        commands = [
            (f, decorator) for f, decorator in found if decorator and decorator[1] != "click"
        ]
        is_only_one = len(commands) == 1 and "typer" in self.out.words
        for function, decorator in commands:
            name = decorator[2] or function.name.replace("_", "-")
            if is_only_one or name in self.script_arguments():
                self.invoke(function, [], {})

    def run_tests(self) -> None:
        """Call the tests of the module, and the fixtures that run with every test."""
        for name, value in list(self.variables.items()):
            if isinstance(value, Function) and _runs_as_test(name, value):
                self.invoke(value, [], {})
            elif isinstance(value, Namespace) and "Test" in name:
                instance = Namespace(parents=[value])
                for key, method in list(value.members.items()):
                    if isinstance(method, Function) and _runs_as_test(key, method):
                        self.invoke(replace(method, receiver=instance), [], {})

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
        callee = field(node, "function", "constructor", "method", "name")
        receiver = field(node, "receiver", "invocant", "object", "scope")
        name = source_of(callee)
        if callee and callee.type in ("attribute", "member_expression"):
            receiver = field(callee, "object")
            name = source_of(field(callee, "attribute", "property"))
        owner = self.value(receiver) if receiver else None
        target = self.value(callee) if receiver is None else self._defined_member(owner, name)
        args, options = self.arguments(node)
        databases.note_django_settings(self.out, name, options)  # The project may be Django itself.
        if isinstance(target, Function):
            return self.invoke(target, args, options)
        if isinstance(target, Namespace) and not target.is_module:
            return self.instantiate(target, args, options)
        if self.script.language == "python" and (handed := _handed_over(name, args, options)):
            return self._call_handed_over(name, *handed)
        plain = [arg for arg in args if not isinstance(arg, Function)]
        databases.note_connection(self.out, name, plain, options)
        databases.note_orm_call(self.out, node, name, owner, plain)
        if isinstance(owner, Name):
            target = owner.member(name)
        if receiver:
            result = self.method(owner, name, plain, options)
        elif isinstance(target, Name):
            result = self._library_call(target, plain, options)
        else:
            result = unknown(*plain)
        if len(plain) < len(args) and self._runs_callbacks(node, target, name, plain):
            for callback in (arg for arg in args if isinstance(arg, Function)):
                result = self._call_back(callback, owner, name, result)
        return Ended.PROGRAM if isinstance(target, Name) and target.dotted in _EXITS else result

    def _call_handed_over(self, runner: str, function: Function | Name, args: list[Value]) -> Value:
        rounds = [[item] for item in self.items(args[0])] if runner in _MAPPING else [args]
        if isinstance(function, Function):
            return unknown(*(self.invoke(function, each, {}) for each in rounds))
        results = [self.call_listed(function.dotted, each) for each in rounds]
        return results if runner in _MAPPING else results[0]

    def _defined_member(self, owner: Value, name: str) -> Value:
        """A member of one of the code's own objects, or None for any other owner."""
        if isinstance(owner, Namespace):
            is_new = name == "new" and owner.get(name) is None
            return owner if is_new else self.member(owner, name)
        return owner.get(name) if isinstance(owner, dict) else None

    def _library_call(self, target: Name, args: list[Value], options: dict[str, Value]) -> Value:
        return self._special_call(target, args, options) or self.call_listed(
            target.dotted, args, options
        )

    def _special_call(self, target: Name, args: list[Value], options: dict[str, Value]) -> Value:
        """The result of a call to an argument parser or a client library, or else None."""
        if target.dotted == "argparse.ArgumentParser":
            return Parser()
        if _OPTION_PARSERS.fullmatch(target.dotted):
            return Options(self.script_arguments())
        if library := re.match("yargs|commander", target.dotted):
            return Name(library[0])  # Their methods return the same object.
        if target.dotted == "unittest.main" and self.module.file:
            self.run_tests()
        return client_call(self.out, target, args, options)

    def method(
        self, owner: Value, name: str, args: list[Value], options: dict[str, Value]
    ) -> Value:
        if isinstance(owner, Parser):
            return owner.call(name, args, options, self.script_arguments())
        if isinstance(owner, Namespace) and isinstance(imported := owner.get(name), Name):
            return self._library_call(imported, args, options)
        if isinstance(owner, Name):
            member = owner.member(name)
            if self.is_listed(member.dotted):
                return self.call_listed(member.dotted, args, options)
            if result := self._special_call(member, args, options):
                return result
        grows = name in ("append", "push", "extend") and isinstance(owner, list)
        if grows and len(owner) < ROUNDS:
            owner += args[0] if name == "extend" and args and isinstance(args[0], list) else args
        return self.call_listed(f".{name}", [self.as_value(owner), *args], options)

    def _runs_callbacks(self, node: Node, target: Value, name: str, args: list[Value]) -> bool:
        """Whether the functions that are passed to a library call run without a further event.

        A route's handler in a file does not count. In inline code, every callback counts.
        """
        if not self.module.file or _RUNS_CALLBACK.fullmatch(name):
            return True
        if name in ("on", "once"):
            return bool(args) and args[0] in _STARTUP_EVENTS
        if name == "action":  # commander runs the action of the subcommand that is named.
            named = re.findall(r"""\.command\(\s*["'`]([\w:-]+)""", source_of(node))
            return not named or named[-1] in self.script_arguments()
        return isinstance(target, Name) and self.is_listed(target.dotted)

    def _call_back(self, callback: Function, owner: Value, method: str, result: Value) -> Value:
        if method in ("filter", "select") and is_pattern(owner):
            return narrowed(owner, source_of(callback.body))
        if method in _ITERATING:
            return unknown(*(self.invoke(callback, [item], {}) for item in self.items(owner)))
        given = owner if method == "then" else result
        # Node's callbacks take an error first.
        args = [unknown(), given] if len(callback.parameters) == 2 else [given]
        if method == "action":
            options = Options(self.script_arguments())
            args = [*(unknown() for _ in callback.parameters[1:]), options]
        kept = None if isinstance(result, Handle) else result
        return unknown(kept, self.invoke(callback, args, {}))


def _handed_over(
    runner: str, args: list[Value], options: dict[str, Value]
) -> tuple[Function | Name, list[Value]] | None:
    """The function that `map`, a pool or a thread is given to call, with its arguments."""
    if runner in ("Thread", "Process"):
        function, given = options.get("target"), options.get("args", [])
    elif (runner in _MAPPING and len(args) == 2) or (runner in _SUBMITTING and args):
        function, given = args[0], args[1:]
    else:
        return None
    if isinstance(function, Function | Name) and isinstance(given, list):
        return function, given
    return None


def _parameter_name(parameter: Node) -> Node:
    named = field(parameter, "pattern", "name", "left")
    is_wrapped = "parameter" in parameter.type or parameter.type in _REST_PARAMETERS
    if named or not (is_wrapped and parameter.named_children):
        return named or parameter
    return parameter.named_children[0]


def _from_command_line(options: Options, parameter: str, command: Function) -> Value:
    """The value that click or Typer gives to a parameter of a command."""
    arguments = re.findall(r"""argument\(\s*["'](\w+)""", command.decorators)
    if parameter not in arguments:
        return options.get(parameter)
    values = [word for word in options.positional if word != command.name.replace("_", "-")]
    index = arguments.index(parameter)
    return values[index] if index < len(values) else unknown()


def _runs_as_test(name: str, function: Function) -> bool:
    is_automatic = "autouse=True" in function.decorators or name.startswith("pytest_")
    is_test = name.lower().startswith(("test", "setup", "teardown"))
    return is_automatic or (is_test and not re.search("skip|fixture", function.decorators))
