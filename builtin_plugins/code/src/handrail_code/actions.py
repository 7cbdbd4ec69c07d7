"""The meaning of the calls that `calls.toml` lists."""

from __future__ import annotations

import posixpath
import re
import shlex
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from handrail import Context, lazy_pattern
from handrail_code.output import Output
from handrail_code.values import (
    Data,
    Handle,
    Name,
    Source,
    Value,
    concatenate,
    join_path,
    pattern,
    sources_in,
    text,
    unknown,
    word,
)

_SQL = lazy_pattern(
    r"\s*(--|/\*|(drop|delete|truncate|alter|update|with|begin|set|use|create|insert|pragma)\b)",
    re.I,
)
_SECRET = lazy_pattern("KEY|TOKEN|SECRET|PASS|CRED|AUTH|URL|DSN")
_MODULE_SPELLINGS = lazy_pattern(
    r"^node:|^builtins\.|[/.]promises\b|-extra\b|^graceful-|\.default\b|Sync$"
)
_PATH_ACTIONS = ("read", "open", "write_file", "glob", "glob_below", "entries")
_FIRST_KEYWORDS = ("args", "path", "file", "src", "cmd", "command", "url")


@cache
def table(language: str) -> Mapping[str, str]:
    listed = tomllib.loads(files("handrail_code").joinpath("calls.toml").read_text("utf-8"))
    return {name: action for action, names in listed[language].items() for name in names.split()}


def usual_name(name: str) -> str:
    """`node:fs/promises.rm` and `fs.rmSync` are both `fs.rm`."""
    return _MODULE_SPELLINGS.sub("", name)


class Actions:
    """One call. Each action is a method that gives the call's value."""

    def __init__(
        self, out: Output, context: Context, name: str, args: list[Value], options: dict[str, Value]
    ) -> None:
        self.out, self.context, self.options = out, context, options
        self.name = usual_name(name)
        keywords = [options[key] for key in (*_FIRST_KEYWORDS, "dst") if key in options]
        self.args = args + keywords
        self.first, self.second = [*self.args, None, None][:2]
        for argument in args[1:]:
            if isinstance(argument, dict):
                self.options = argument | self.options

    def perform(self) -> Value:
        action = table(self.out.script.language).get(self.name, "other")
        needs_path = self.name[:1] == "." and (" " in action or action in _PATH_ACTIONS)
        if needs_path and not self._is_path(self.first):
            return self.other()
        if " " in action:
            return self._command(action)
        return getattr(self, action)()

    def _is_path(self, value: Value) -> bool:
        return type(value) is str or isinstance(value, Handle) or getattr(value, "is_path", False)

    def _command(self, template: str) -> Value:
        paths = [word(arg) for arg in self.args if not isinstance(arg, dict | bool)]
        self._shell(template.format(word(self.first), word(self.second), all=" ".join(paths)))
        return unknown()

    def _shell(self, source: str) -> Value:
        folder = self.options.get("cwd") or self.options.get("chdir")
        self.out.code("bash", f"cd {word(folder)} || exit\n{source}" if folder else str(source))
        return unknown()

    def other(self) -> Value:
        """A method's result may hold what its object held. A client does not show its key."""
        return unknown(self.first) if self.name[:1] == "." else unknown()

    def carry(self) -> Value:
        return unknown(*self.args, *self.options.values())

    def items(self) -> Value:
        if isinstance(self.first, dict) and self.first:
            return [[k if type(k) is str else unknown(), v] for k, v in self.first.items()]
        return [[unknown(), unknown(self.first)]]

    def summary(self) -> Value:
        return unknown()

    def ordered(self) -> Value:
        """Going through the environment, or a file's variables, gives only its names."""
        names_only = any(source.variable == "" for source in sources_in(self.args))
        names_only = names_only or getattr(self.first, "is_table", False)
        return unknown() if names_only and isinstance(self.first, Data) else self.first

    def same(self) -> Value:
        return self.first

    def remove(self) -> Value:
        if self.options.get("recursive"):
            return self._command("rm -r -- {0}")
        return unknown() if self.name.endswith("rmdir") else self._command("rm -- {0}")

    def system(self) -> Value:
        return self._shell(text(self.first))

    def spawn(self) -> Value:
        words = [a for a in self.args if isinstance(a, str | list | Name)]
        if self.options.get("shell"):
            flat = [text(i) for a in words for i in (a if isinstance(a, list) else [a])]
            return self._shell(" ".join(flat))
        return self._shell(" ".join(map(word, words)))

    def subprocess(self) -> Value:
        if self.options.get("shell") and not isinstance(self.first, list):
            return self.system()
        return self._shell(word(self.first))

    def system_or_spawn(self) -> Value:
        several = isinstance(self.first, list) or (
            isinstance(self.second, str) and "popen" not in self.name
        )
        return self.spawn() if several else self.system()

    def replace_process(self) -> Value:
        return self._shell(" ".join(map(word, self.args[1:])))

    def evaluate(self) -> Value:
        if type(self.first) is str:
            self.out.code(self.out.script.language, self.first)
        else:
            self.out.opaque("the code to run is computed")
        return unknown()

    def sql(self) -> Value:
        if isinstance(self.second, str) and _SQL.match(self.second):
            self.out.code("sql", self.second.replace("${unknown}", "unknown"))
        return unknown()

    def drop_all(self) -> Value:
        """A library's way to say `DROP DATABASE`."""
        name = self.second if type(self.second) is str else "configured"
        self.out.code("sql", f"DROP DATABASE {name}")
        return unknown()

    def request(self) -> Value:
        body = [self.second, *(self.options.get(key) for key in ("data", "json", "files", "body"))]
        verb = self.name.rpartition(".")[2].upper()
        usual = "POST" if any(part is not None for part in body[1:]) else "GET"
        method = self.options.get(
            "method", usual if verb in ("FETCH", "URLOPEN", "REQUEST") else verb
        )
        if isinstance(self.first, str) and self.first != "${unknown}":
            self.out.send(self.first, text(method).upper(), body[isinstance(self.second, dict) :])
        return unknown()

    def open(self) -> Value:
        mode = text(self.options.get("mode", self.second or "r"))
        handle = Handle(text(self.first), appends="a" in mode)
        if isinstance(mode, Data) or "r" in mode or not set(mode) & set("wax"):
            handle.source = Source(handle.path)
            self.out.add(handle.source)
        if mode.startswith("r") and "+" in mode:
            handle.written.append(unknown(handle))
        if type(mode) is str and set(mode) & set("wax+"):
            self.out.add(handle)
        return handle

    def read(self) -> Value:
        if isinstance(self.first, Handle):
            content = unknown(self.first)
        else:
            content = unknown()
            content.sources = [Source(text(self.first))]
            self.out.add(content.sources[0])
        content.swaps = () if not re.search("line|Json|values|load", self.name) else None
        return content

    def read_variables(self) -> Value:
        self.first = self.first or self.options.get("dotenv_path", ".env")
        variables = self.read()
        variables.is_table = True
        return variables

    def write_file(self, *, appends: bool = False) -> Value:
        appends = appends or "a" in (self.options.get("flag"), self.options.get("mode"))
        self.out.add(Handle(text(self.first), appends=appends, written=[self.second]))
        return unknown()

    def put_contents(self) -> Value:
        return self.write_file(appends=Name("FILE_APPEND") in self.args)

    def append_file(self) -> Value:
        return self.write_file(appends=True)

    def write(self) -> Value:
        if isinstance(self.first, Handle):
            self.first.written += [self.second, "\n" * (self.name == ".puts")]
        elif (
            self.out.script.language == "ruby" and self.name == ".write" and type(self.first) is str
        ):
            self.write_file()
        return unknown()

    def dump(self) -> Value:
        if isinstance(self.second, Handle):
            self.second.written.append(unknown(self.first))
        elif isinstance(self.second, Name):
            self.show()
        return unknown(self.first)

    def show(self) -> Value:
        if isinstance(target := self.options.get("file"), Handle):
            target.written += [*self.args[:-1], "\n"]
            return unknown()
        for source in sources_in(self.args):
            source.shown = True
        return unknown()

    def path(self) -> Value:
        return join_path(self.args)

    def parent(self) -> Value:
        if type(self.first) is not str:
            return join_path([unknown()])
        return posixpath.dirname(self.first.rstrip("/")) or "."

    def home(self) -> Value:
        return "~" if self.out.script.remote else self.out.home or str(self.context.home)

    def expand_home(self) -> Value:
        if type(self.first) is str and self.first.partition("/")[0] == "~":
            return self.home() + self.first[1:]
        return self.first

    def cwd(self) -> Value:
        return str(self.out.cwd) if self.out.cwd and self.out.script.cwd_known else "."

    def temp_folder(self) -> Value:
        return self.context.env.get("TMPDIR") or "/tmp"

    def temporary(self) -> Value:
        if type(self.first) is str and self.out.script.language == "javascript":
            return f"{self.first}XXXXXX"
        return join_path([self.options.get("dir") or self.temp_folder(), "tmpXXXXXX"])

    def glob(self, below: str = "") -> Value:
        *folder, glob = self.args[: 2 if self.name[0] == "." else 1] or [None]
        if type(glob) is not str:
            return join_path([unknown()])
        return join_path([*folder, pattern(below + glob)])

    def glob_below(self) -> Value:
        return self.glob("**/")

    def entries(self) -> Value:
        return join_path([self.first or ".", pattern("*")])

    def names(self) -> Value:
        return pattern("*")

    def walk(self) -> Value:
        return [[join_path([self.first, pattern("**")]), join_path([unknown()]), pattern("*")]]

    def chdir(self) -> Value:
        self.out.move_to(text(self.first))
        return unknown()

    def variable(self) -> Value:
        if self.first == "HOME":
            return self.home()
        if type(self.first) is not str or not re.fullmatch(r"\w*", self.first, re.ASCII):
            return unknown()
        unset = self.first not in self.context.env and not _SECRET.search(self.first)
        if unset and self.second and type(self.second) is str:
            return self.second
        value = Data(f"${{{self.first or 'unknown'}}}")
        value.word, value.sources = f'"{value}"', [Source(variable=self.first)]
        self.out.add(value.sources[0])
        return value

    def module(self) -> Value:
        if type(self.first) is str and self.first.endswith(".json"):
            return self.read()
        return Name(self.first) if type(self.first) is str and self.first else unknown()

    def member(self) -> Value:
        if isinstance(self.first, Name) and type(self.second) is str:
            return Name(f"{self.first.dotted}.{self.second}")
        return self.carry()

    def swap(self, *, everywhere: bool = True) -> Value:
        if len(self.args) == 2 and self._is_path(self.first):  # pathlib's `replace` moves a file.
            return self._command("mv -- {0} {1}")
        old, new, count = [*self.args[1:], None, None, None][:3]
        if type(old) is not str or type(new) is not str or not old or count not in (None, "1"):
            return self.carry()
        everywhere = everywhere and count is None
        if type(self.first) is str and len(self.first) * len(new) < 1 << 24:
            return self.first.replace(old, new, -1 if everywhere else 1)
        result = unknown(self.first, *self.args)
        if (swaps := getattr(self.first, "swaps", None)) is not None and len(swaps) < 200:
            result.swaps = [*swaps, (old, new, everywhere)]
        return result

    def swap_once(self) -> Value:
        return self.swap(everywhere=False)

    def format(self) -> Value:
        return fill(self.first, r"\{\d*\}", self.args[1:]) if not self.options else self.carry()

    def join(self) -> Value:
        pair = [self.first, self.second]
        items, separator = pair if isinstance(self.first, list) and self.second else pair[::-1]
        if not isinstance(items, list) or type(separator) is not str:
            return self.carry()
        return concatenate([part for item in items for part in (separator, item)][1:])

    def split(self) -> Value:
        if isinstance(self.first, Data) and self.second == "=":  # A setting's name is no secret.
            return [unknown(), *[self.carry()] * (1 + (self.name == ".partition"))]
        if type(self.first) is not str or (self.second and type(self.second) is not str):
            return self.carry()
        if self.name[0] == ".":
            return self.first.split(self.second or None)
        try:
            return shlex.split(self.first)
        except ValueError:
            return unknown()


def fill(template: Value, slot: str, values: list[Value]) -> Value:
    """A format string, with values in its slots."""
    pieces = re.split(slot, template) if type(template) is str else []
    if len(pieces) != len(values) + 1:
        return unknown(template, *values)
    return concatenate([part for pair in zip(pieces, [*values, ""], strict=True) for part in pair])
