"""Translates PowerShell into the bash commands that do the same."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from handrail import Context, Effect, Script, Unknown, lazy_pattern
from handrail_code.output import Output
from handrail_code.powershell_syntax import (
    Command,
    Parameter,
    Piece,
    Pipeline,
    Splitter,
    Word,
    param_block,
    parameters_in,
)
from handrail_code.values import Data, concatenate, is_known, unknown, word
from handrail_code.windows import path_word
from handrail_kit.paths import portable

_CMDLETS = {
    "remove": "remove-item rm ri del erase rd rmdir",
    "list": "get-childitem gci ls dir",
    "item": "get-item gi resolve-path",
    "cat -- {paths}": "get-content gc cat type",
    "cd -- {paths}": "set-location sl cd chdir push-location pushd",
    "cp -r -- {paths} {destination}": "copy-item copy cp cpi",
    "mv -- {paths} {destination}": "move-item move mv mi rename-item ren rni",
    "truncate -s 0 -- {paths}": "clear-content clc",
    "write": "set-content sc out-file add-content ac tee-object tee",
    "echo {values}": "write-output write-host echo write",
    "request": "invoke-webrequest iwr invoke-restmethod irm",
    "evaluate": "invoke-expression iex",
    "each": "foreach-object % foreach",
    "filter": "where-object where ? select-object select",
    "join": "join-path",
    "wc": "measure-object measure out-null",
}
_ACTIONS = {name: action for action, names in _CMDLETS.items() for name in names.split()}
_WITH_VALUE = (
    *("path", "literalpath", "filepath", "destination", "newname", "value", "filter", "include"),
    *("exclude", "erroraction", "ea", "encoding", "uri", "depth", "totalcount", "tail"),
    *("method", "body", "headers", "contenttype"),
)
_SWITCHES = ("recurse", "force", "whatif", "append")
_DEEPEST_CALL = 8
_MOST_ROUNDS = 8
_CALL = 2000
"""The cost of one statement of a function that is called."""
_LONGEST_LISTING = 1 << 20
_KEYWORD = lazy_pattern("while|for|do|try|catch|finally|switch|begin|process|end")
_VARIABLE = lazy_pattern(r"\$(?:\{([^{}]*)\}|((?:env:)?\w+(?:\.fullname)?))|`(.)", re.I | re.S)
_NAME_TEST = lazy_pattern(r"""(?i)(?:\$_\.)?name -(?:(ne|notlike)|eq|like) (['"]?)([\w.*?-]+)\2""")
_DOTNET_DELETE = lazy_pattern(r"(?i)\[(?:system\.)?io\.(directory|file)\]::delete")
_ITEM_DELETE = lazy_pattern(r"\$(\w+)\.delete")


@dataclass
class _Arguments:
    named: dict[str, list[str]] = field(default_factory=dict)
    positional: list[list[str]] = field(default_factory=list)

    def take(self, *names: str) -> list[str]:
        given = [value for name in names for value in self.named.get(name, ())]
        return given or (self.positional.pop(0) if self.positional else [])


def read(script: Script, context: Context) -> Iterator[Effect]:
    translator = _Translator(out := Output(script, context))
    args = [[Piece("bare" if arg[:1] == "-" else "value", arg)] for arg in script.args or ()]
    translator.call(Splitter(script.source).pipelines(), [], args)
    line_ends = [found.start() for found in re.finditer("\n", script.source)]
    out.translated([(bisect_left(line_ends, at) + 1, line) for at, line in translator.lines])
    return out.effects()


class _Translator:
    def __init__(self, out: Output) -> None:
        self.budget = out.budget
        self.lines: list[tuple[int, str]] = []
        """Each line of bash, after the position of the PowerShell command that it comes from."""
        origin = out.script.origin
        self._is_version_5 = not (origin and origin.program == "pwsh")
        """Whether it may be Windows PowerShell 5.1. `pwsh` is version 6 or later."""
        self._position = 0
        self._functions: dict[str, tuple[list[Pipeline], list[Pipeline]]] = {}
        """The parameters and the body of each function."""
        self._branch_taken: bool | None = None
        """Whether a branch of the latest `if` has run, or None if that is not known."""
        self._has_left = False
        """Whether `exit` or `return` has been reached in the block that is being read."""
        home = "~" if out.script.remote else portable(out.context.home)
        self.variables = {"home": [home], "env:home": [home], "pwd": ["."], "null": ["/dev/null"]}
        self.variables |= {name: ["/tmp"] for name in ("env:temp", "env:tmp")}
        self.variables |= {name: [f"${name}"] for name in ("true", "false")}
        self.variables["psscriptroot"] = [str(out.script.file.parent) if out.script.file else "."]
        mentions = Counter(re.findall(r"\$([a-z]\w*)", out.script.source.lower(), re.ASCII))
        self._never_set = {n for n, times in mentions.items() if times == 1 and not out.script.file}
        """A typed variable that is named only once may well be empty."""
        self._depth = 0
        self._is_in_loop = False

    def call(self, body: list[Pipeline], parameters: list[Pipeline], args: Command) -> None:
        """Translate a script or a function, with its parameters set from the arguments."""
        if self._depth > _DEEPEST_CALL:
            return
        if self._depth:
            self.budget.spend(_CALL * (len(body) + 1))
        declared = parameters_in(parameters or param_block(body))
        given = self._arguments(args, declared)
        for name, parameter in declared.items():
            if parameter.is_switch:
                self.variables[name] = ["$true" if name in given.named else "$false"]
            else:
                default: list[str] = (
                    self._values(parameter.default) if parameter.default else [unknown()]
                )
                self.variables[name] = given.take(name) or default
        self._depth += 1
        self.run(body)
        self._depth -= 1
        self._has_left = False

    def run(self, pipelines: list[Pipeline]) -> list[str]:
        """Translate pipelines, and return the values or paths that the last one yields."""
        values: list[str] = []
        for assigned, pipeline in map(_assignment, pipelines):
            if self._has_left:
                break
            values, stages = [], list[str]()
            for command in pipeline:
                values = self._command(command, values, stages)
                self.budget.spend_on(values)
            if stages:
                self._emit(" | ".join(stages) + (" >/dev/null" if assigned else ""))
            if assigned:
                self.variables[assigned] = values or [unknown()]
        return values

    def _emit(self, line: str) -> None:
        self.lines.append((self._position, line))

    def _values(self, pieces: Word) -> list[str]:
        parts = [self._piece(piece) for piece in pieces]
        if len(parts) == 1:
            return parts[0]
        return [concatenate([part[0] if len(part) == 1 else unknown() for part in parts])]

    def _piece(self, piece: Piece) -> list[str]:
        text = piece.text
        if piece.kind == "value":
            return [unknown() if isinstance(text, Unknown) else text]
        if piece.kind == "open":
            start, values = len(self.lines), self.run(piece.body)
            self._has_left = False  # The block may not have run.
            # In brackets, the list of variables is a value, as in `(dir env:).Name`.
            self.lines[start:] = [line for line in self.lines[start:] if line[1] != _printenv("")]
            return values or [unknown()]
        if piece.kind in ("literal", "quoted"):
            text = text[2:-2].strip("\r\n") if text[0] == "@" else text[1:-1]
        if piece.kind == "literal":
            return [text.replace("''", "'")]
        if piece.kind == "quoted" and "$(" in text and self._depth < 8:
            before, _, inside = text.partition("$(")
            self._depth += 1
            self._piece(Piece("open", "(", Splitter(inside).pipelines(1)))
            self._depth -= 1
            return [concatenate([*self._piece(Piece("bare", before))[:1], unknown()])]
        if (whole := _VARIABLE.fullmatch(text)) and not whole[3]:
            return self._variable(whole)
        parts, at = [], 0
        for found in _VARIABLE.finditer(text):
            parts += [text[at : found.start()], found[3] or self._variable(found)[0]]
            at = found.end()
        return [concatenate([*parts, text[at:]])]

    def _variable(self, found: re.Match[str]) -> list[str]:
        spelled = found[1] or found[2] or ""
        name = spelled.lower().removesuffix(".fullname")
        if name in self.variables:
            self.budget.spend_on(self.variables[name])
            return self.variables[name]
        if re.fullmatch("env:(userprofile|homepath|system.*|windir|programfiles|appdata)", name):
            return [f"${spelled}"]
        value = unknown()
        if re.fullmatch(r"env:\w+", name, re.ASCII) or name in self._never_set:
            value = Data(f"${spelled.rpartition(':')[2]}")
            value.word = f'"{value}"'
        return [value]

    def _command(self, command: Command, piped: list[str], stages: list[str]) -> list[str]:
        words, redirects = self._redirects(command)
        self._position = command[0][0].position or self._position
        invoked = bool(words) and words[0][0].text in ("&", ".")
        if invoked:
            del words[0]
        if not words or self._statement(words, is_piped=bool(piped)):
            return []
        head = words[0][0]
        name = head.text.lower()
        if not invoked and (head.kind != "bare" or name[0] == "$"):
            return self._expression(words, stages, redirects)
        if action := _ACTIONS.get(name):
            if action in ("each", "filter"):
                self.variables["_"] = piped or [unknown()]
            if action == "filter" and (test := _name_test(words[1:])) and _can_be_listed(piped):
                return [_found(piped, test)]
            given = self._arguments(words[1:])
            if self._is_version_5 and action == "list" and "literalpath" in given.named:
                given.named.pop("include", None)  # That version ignores -Include here.
            return self._cmdlet(action, name, given, piped, stages, redirects)
        if name in self._functions:
            parameters, body = self._functions[name]
            self.call(body, parameters, words[1:])
        elif head.kind == "open":
            self._piece(head)
        else:
            stages.append(word([v for each in words for v in self._values(each)]) + redirects)
        return []

    def _expression(self, words: Command, stages: list[str], redirects: str) -> list[str]:
        """The values of an expression. It prints them, unless it assigns to a member."""
        values = [v for each in words if each[0].text != "," for v in self._values(each)]
        if not any(piece.text in ("=", "+=") for each in words for piece in each):
            stages.append(f"echo {word(values)}{redirects}")
        return values

    def _statement(self, words: Command, *, is_piped: bool) -> bool:
        """Translate a keyword statement or a .NET call. Returns False for any other command."""
        name = words[0][0].text.lower()
        blocks = [piece for each in words for piece in each if piece.kind == "open"]
        if name == "function" and blocks and len(words) > 1:
            parameters = blocks[0].body if len(blocks) > 1 else []
            self._functions[words[1][0].text.lower()] = parameters, blocks[-1].body
        elif name in ("if", "elseif", "else"):
            self._branches([piece for each in words for piece in each])
        elif name in ("exit", "return", "throw"):
            self._values(blocks)
            self._has_left = True
        elif deleted := _DOTNET_DELETE.fullmatch(name):
            paths = self._values(words[0][1:])[:1]
            self._emit(_remove(paths, recursive=deleted[1] == "directory"))
        elif (item := _ITEM_DELETE.fullmatch(name)) and blocks:
            paths = self.variables.get(item[1], [unknown()])
            self._emit(_remove(paths, recursive=self._values(blocks[:1]) == ["$true"]))
        elif name == "foreach" and not is_piped:
            self._loop([piece for each in words for piece in each][1:])
        elif _KEYWORD.fullmatch(name) or name[0] == "[":
            self._values(blocks)
        else:
            return name == "param"
        return True

    def _branches(self, pieces: Word) -> None:
        """Translate the branches of an `if` that may run. An `else` may start a later line."""
        holds: bool | None = True
        for piece in pieces:
            if piece.text.lower() == "if":
                self._branch_taken = False
            elif piece.text == "(":
                holds = self._decide(piece)
            elif piece.text == "{":
                taken = self._branch_taken
                if taken is False and holds:
                    self.run(piece.body)
                    taken = True
                elif not taken and holds is not False:
                    self._piece(piece)
                    taken = None
                self._branch_taken, holds = taken, True

    def _decide(self, condition: Piece) -> bool | None:
        """The value of a condition such as `($Force)` or `(-not $Force)`, if it is known."""
        text = " ".join(p.text for line in condition.body for c in line for w in c for p in w)
        found = re.fullmatch(r"(-not |! ?)?\$(\w+)", text.lower())
        if found and (value := self.variables.get(found[2])) in (["$true"], ["$false"]):
            return (value == ["$true"]) != bool(found[1])
        start = len(self.lines)
        self._piece(condition)
        self.lines[start:] = [(at, f"{line} >/dev/null") for at, line in self.lines[start:]]
        return None

    def _loop(self, pieces: Word) -> None:
        header = pieces[0].body[0] if pieces and pieces[0].body else [[]]
        if len(header[0]) <= 2:
            self._values(pieces[1:])
            return
        items = self.run([[header[0][2:], *header[1:]]]) or [unknown()]
        # A long list, or one in another loop, is given to the body all at once.
        is_unrolled = len(items) <= _MOST_ROUNDS and not self._is_in_loop
        outer, self._is_in_loop = self._is_in_loop, True
        for values in [[item] for item in items] if is_unrolled else [items]:
            self.variables[header[0][0][0].text[1:].lower()] = values
            self._values(pieces[1:])
        self._is_in_loop = outer

    def _redirects(self, command: Command) -> tuple[Command, str]:
        words, redirects, pending = [], "", command[::-1]
        while pending:
            each = pending.pop()
            if each[0].kind != "redirect":
                words.append(each)
            elif "&" not in each[0].text and pending:
                target = _paths(self._values(pending.pop())[:1])
                redirects += f" {each[0].text.replace('*', '&')}{target}"
        return words, redirects

    def _arguments(self, words: Command, declared: Mapping[str, Parameter] = {}) -> _Arguments:
        """Sort a cmdlet's arguments. A parameter may be shortened to any prefix of its name."""
        arguments, current, continues = _Arguments(), list[str](), False
        names = [*declared, *_SWITCHES, *_WITH_VALUE]
        for each in words:
            text = each[0].text
            if each[0].kind == "bare" and re.match("-[a-zA-Z]", text):
                given, _, value = text[1:].lower().partition(":")
                given = "recurse" if given in ("rf", "fr") else given
                name = next((n for n in names if n.startswith(given)), given)
                takes_value = (
                    not declared[name].is_switch if name in declared else name in _WITH_VALUE
                )
                current, continues = [], takes_value and not value
                if value != "$false":
                    arguments.named[name] = current
                if value:
                    current.append(text.partition(":")[2])
            elif text == ",":
                continues = True
            else:
                if not continues:
                    arguments.positional.append(current := [])
                current += self._values(each)
                continues = False
        return arguments

    def _cmdlet(
        self,
        action: str,
        name: str,
        given: _Arguments,
        piped: list[str],
        stages: list[str],
        redirects: str,
    ) -> list[str]:
        if action in ("each", "filter") and stages and stages[-1].startswith("printenv"):
            # For any filter but `-like` the result is unknown, so the output is checked later.
            like = [value for each in given.positional for value in each if "*" in value]
            stages[-1] = _printenv(like[0]) + redirects if like else ":"
        if "whatif" in given.named or action == "each":
            return []
        if action == "filter":
            return [unknown()]
        paths = given.take("path", "literalpath", "filepath", "uri") or piped
        if action == "join":
            return [concatenate([*paths[:1], "\\", *given.take("childpath")[:1]])]
        if environment := re.fullmatch(r"(?i)env:[\\/]?([\w*]*)", paths[0] if paths else ""):
            if action in ("list", "item") or action.startswith("cat"):
                stages.append(_printenv(environment[1]) + redirects)
            return []
        if action in ("list", "item"):
            return paths if action == "item" else _listed(paths or ["."], given)
        stages.append(_bash_line(action, name, paths, given, has_input=bool(stages)) + redirects)
        return []


def _bash_line(
    action: str, name: str, paths: list[str], given: _Arguments, *, has_input: bool
) -> str:
    """The bash command that does what a cmdlet does."""
    if action == "remove":
        is_narrowed = given.named.keys() & {"include", "filter", "exclude"}
        chosen = _listed(paths, given) if is_narrowed else paths
        return _remove(chosen, recursive="recurse" in given.named)
    if action == "write":
        appends = name in ("add-content", "ac") or "append" in given.named
        value = given.take("value")
        source = f"echo {word(value)}" if value else "cat"
        return f"{source} {'>>' if appends else '>'}{_paths(paths[:1])}"
    if action == "evaluate":
        if len(paths) == 1 and type(paths[0]) is str:
            return f"pwsh -Command {word(paths)}"
        return "sh" if has_input else 'eval "${unknown}"'
    if action == "request":
        options = {"-X": given.named.get("method"), "--data-raw": given.named.get("body")}
        words = [each for name, value in options.items() if value for each in (name, value[0])]
        return f"curl {word([*words, *paths])}"
    values = word(paths + [value for each in given.positional for value in each])
    destination = _paths(given.take("destination", "newname"))
    return action.format(paths=_paths(paths), destination=destination, values=values)


def _remove(paths: list[str], *, recursive: bool) -> str:
    return f"rm -r -- {_paths(paths)}" if recursive else f"rm -- {_paths(paths)}"


def _assignment(pipeline: Pipeline) -> tuple[str, Pipeline]:
    """The variable that a pipeline sets, if any, and the pipeline without that part."""
    (first, *words), *later = pipeline
    spaced = bool(words) and words[0][0].text == "="
    start = f"{first[0].text}=" if spaced else first[0].text
    if not (found := re.fullmatch(r"\$([\w:]+)=(.*)", start)):
        return "", pipeline
    rest = [Piece("bare", found[2]), *first[1:]] if found[2] else first[1:]
    if spaced and not rest:
        del words[0]
    head = [rest, *words] if rest else words
    return found[1].lower(), [command for command in (head, *later) if command]


def _printenv(pattern: str) -> str:
    if "*" in pattern:
        return f"printenv | grep -i {word(['^' + pattern.replace('*', '[A-Z0-9_]*') + '='])}"
    return f"printenv {pattern}"


def _paths(names: list[str]) -> str:
    return " ".join(map(path_word, names)) or Data.word


def _listed(folders: list[str], given: _Arguments) -> list[str]:
    if any(isinstance(folder, Data) for folder in folders):
        return [unknown()]
    if (excluded := given.named.pop("exclude", None)) is not None:
        paths = _listed(folders, given)
        test = " ".join(f"! -iname {word(name)}" for name in excluded)
        # With -Recurse, the files inside an excluded folder are still listed.
        is_plain = is_known(excluded) and "recurse" not in given.named and _can_be_listed(paths)
        return [_found(paths, test) if is_plain else unknown()]
    names, below = given.take("filter", "include"), "**/" if "recurse" in given.named else ""
    if sum(map(len, folders)) * sum(map(len, names)) > _LONGEST_LISTING:
        return [unknown()]
    listed = []
    for folder in folders:
        start, slash, last = folder.replace("\\", "/").rpartition("/")
        is_pattern = "*" in last or "?" in last
        inside = start + slash if is_pattern else f"{folder}/"
        listed += [inside + below + name for name in names or [last if is_pattern else "*"]]
    return listed


def _name_test(words: Command) -> str:
    """The test of `find` that does the same as `Where-Object Name -ne X`. Empty for any other."""
    if len(words) == 1 and len(body := words[0][0].body) == 1 and len(body[0]) == 1:
        words = body[0][0]  # The form with a block.
    spelled = " ".join("".join(piece.text for piece in each) for each in words)
    found = _NAME_TEST.fullmatch(spelled)
    return f"{'! ' if found[1] else ''}-iname {word(found[3])}" if found else ""


def _can_be_listed(paths: list[str]) -> bool:
    """Whether these are the globs that `Get-ChildItem` gives for a folder of the project."""
    return bool(paths) and all(type(p) is str and "*" in p and ":" not in p for p in paths)


def _found(paths: list[str], test: str) -> Data:
    found = Data(unknown())
    found.word = f"$(find {_paths(paths)} -maxdepth 0 {test})"
    return found
