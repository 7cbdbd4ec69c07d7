"""Carries out the actions that `calls.toml` assigns to library calls."""

from __future__ import annotations

import posixpath
import re
import shlex
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files

from handrail import lazy_pattern
from handrail_code.output import Output, apply_replacements
from handrail_code.values import (
    Data,
    Handle,
    Name,
    Source,
    Value,
    concatenate,
    contains,
    is_path,
    is_pattern,
    join_path,
    pattern,
    sources_in,
    text,
    texts_in,
    unknown,
    unknown_path,
    word,
)
from handrail_kit.paths import portable

_SQL = lazy_pattern(
    r"\s*(--|/\*|(drop|delete|truncate|alter|update|with|begin|set|use|create|insert|pragma)\b)",
    re.I,
)
_SECRET = lazy_pattern("KEY|TOKEN|SECRET|PASS|CRED|AUTH|URL|DSN")
_MODULE_SPELLINGS = lazy_pattern(
    r"^node:|^builtins\.|[/.]promises\b|-extra\b|^graceful-|\.default\b|Sync$"
)
_PATH_ACTIONS = ("move", "read", "open", "write_file", "glob", "glob_below", "entries")
_POSITIONAL_KEYWORDS = ("args", "path", "file", "src", "cmd", "command", "url", "dst")
_FORMAT_SLOT = r"\{\w*\}"
_IN_ONE_FOLDER = r"(?:([^*?\[{$]+)/)?(?!\*\*)[^/$]+"
_LONGEST_SPLIT = 1 << 14


@cache
def table(language: str) -> Mapping[str, str]:
    listed = tomllib.loads(files("handrail_code").joinpath("calls.toml").read_text("utf-8"))
    return {name: action for action, names in listed[language].items() for name in names.split()}


def canonical_name(name: str) -> str:
    """`node:fs/promises.rm` and `fs.rmSync` are both `fs.rm`. The module `bun` is `Bun`."""
    name = _MODULE_SPELLINGS.sub("", name)
    return f"Bun.{name[4:]}" if name.startswith("bun.") else name


class Actions:
    """One call. Each action is a method that returns the call's value, or None if it is unknown."""

    def __init__(
        self, out: Output, name: str, args: list[Value], options: dict[str, Value]
    ) -> None:
        self.out, self.env, self.options = out, out.context.env, dict(options)
        self.name = canonical_name(name)
        self.args = args + [options[key] for key in _POSITIONAL_KEYWORDS if key in options]
        self.first, self.second = [*self.args, None, None][:2]
        for argument in args[1:]:
            if isinstance(argument, dict):  # JavaScript passes options as an object.
                self.options = argument | self.options

    def perform(self) -> Value:
        action = table(self.out.script.language).get(self.name, "other")
        needs_path = self.name[:1] == "." and (" " in action or action in _PATH_ACTIONS)
        if needs_path and not is_path(self.first):
            action = "other"
        value = (partial(self._command, action) if " " in action else getattr(self, action))()
        return unknown() if value is None else value

    def _command(self, template: str) -> None:
        paths = [word(arg) for arg in self.args if not isinstance(arg, dict | bool)]
        self._shell(template.format(word(self.first), word(self.second), all=" ".join(paths)))

    def move(self) -> None:
        """A pattern stands for each path in turn, so all of them may be moved onto one file."""
        is_one_file = type(self.second) is str and re.search(r"\w\.[a-z]\w{1,3}$", self.second)
        if is_pattern(self.first) and is_one_file:
            self._command('for path in {0}; do mv -- "$path" {1}; done')
        elif is_pattern(self.second):  # Each round of a loop has a target of its own.
            self._command('for path in {1}; do mv -- "${{unknown}}" "$path"; done')
        else:
            self._command("mv -- {0} {1}")

    def _shell(self, source: str) -> Value:
        """Record a shell command, and return its output."""
        folder = self.options.get("cwd") or self.options.get("chdir")
        command = f"cd {word(folder)} || exit\n{source}" if folder else str(source)
        result = unknown()
        if self.out.script.file and self._captures_output():
            result.sources = [Source()]
        self.out.code("bash", command, next(iter(result.sources), None))
        return result

    def _captures_output(self) -> bool:
        if self.name.startswith("child_process."):
            return self.options.get("stdio", "pipe") in ("pipe", "ignore")
        is_piped = self.options.get("capture_output") or "stdout" in self.options
        return bool(is_piped) or self.name.endswith(("check_output", "getoutput", "os.popen"))

    def other(self) -> Value:
        """An unlisted call. A method's result may contain its object's data, but no argument's."""
        return unknown(self.first) if self.name[:1] == "." else None

    def derive(self) -> Value:
        """The result is unknown, and may contain the data of any argument."""
        return unknown(*self.args, *self.options.values())

    def serialize(self) -> Value:
        """Like `derive`, but a request that sends the result is known to hold the texts."""
        result = unknown(*self.args, *self.options.values())
        result.texts = texts_in([self.first])
        return result

    def items(self) -> Value:
        if isinstance(self.first, dict) and self.first:
            return [[k if type(k) is str else unknown(), v] for k, v in self.first.items()]
        return [[unknown(), unknown(self.first)]]

    def enumerate(self) -> Value:
        if isinstance(self.first, list):
            return [[unknown(), item] for item in self.first]
        return self.derive()

    def keywords(self) -> Value:
        return self.derive() if self.args else self.options

    def lookup(self) -> Value:
        if isinstance(self.first, dict) and type(self.second) is str and self.second in self.first:
            return self.first[self.second]
        return self.other()

    def text_method(self) -> Value:
        """A method of Python strings, which is simply called if its arguments are known."""
        if len(self.args) > 2 or any(type(arg) is not str for arg in self.args):
            return self.other()
        with suppress(TypeError):
            return getattr(self.first, self.name[1:])(*self.args[1:])
        return None

    def summary(self) -> Value:
        """The result, such as a length or a hash, reveals none of the arguments' data."""
        return unknown()

    def collect(self) -> Value:
        """`list` or `sorted`. For the environment or a `.env` file, the result has only names."""
        names_only = any(source.variable == "" for source in sources_in(self.args))
        names_only = names_only or getattr(self.first, "is_mapping", False)
        return unknown() if names_only and isinstance(self.first, Data) else self.first

    def identity(self) -> Value:
        return self.first

    def remove(self) -> None:
        if self.options.get("recursive"):
            self._command("rm -r -- {0}")
        elif not self.name.endswith("rmdir"):
            self._command("rm -- {0}")

    def system(self) -> Value:
        return self._shell(text(self.first))

    def spawn(self) -> Value:
        given = [arg for arg in self.args if isinstance(arg, str | list | Name)]
        words = [each for arg in given for each in (arg if isinstance(arg, list) else [arg])]
        return self._shell(" ".join(map(text, words)) if self.options.get("shell") else word(words))

    def subprocess(self) -> Value:
        is_text = self.options.get("shell") and not isinstance(self.first, list)
        return self._shell(text(self.first) if is_text else word(self.first))

    def system_or_spawn(self) -> None:
        has_arguments = isinstance(self.second, str) and "popen" not in self.name
        if has_arguments or isinstance(self.first, list):
            self.spawn()
        else:
            self.system()

    def replace_process(self) -> None:
        self._shell(" ".join(map(word, self.args[1:])))

    def evaluate(self) -> None:
        if type(self.first) is str:
            self.out.code(self.out.script.language, self.first)
        else:
            self.out.opaque("the code to run is computed")

    def sql(self) -> None:
        self._run_sql(self.second)

    def sql_function(self) -> None:
        self._run_sql(self.first)

    def sql_client(self) -> Value:
        """A driver whose connection is a function that runs SQL."""
        return Name("sql")

    def _run_sql(self, statement: Value) -> None:
        if isinstance(statement, dict):  # Drivers for Node also take `{ text }` or `{ sql }`.
            statement = statement.get("text") or statement.get("sql") or statement.get("query")
        if isinstance(statement, str) and _SQL.match(statement):
            self.out.code("sql", statement.replace("${unknown}", "unknown"))
        elif files := [s.path for s in sources_in([statement]) if str(s.path).endswith(".sql")]:
            self.out.run_sql_file(files[0])

    def method_system(self) -> None:
        self._shell(text(self.second))

    def drop_all(self) -> None:
        """A library's way to say `DROP DATABASE`."""
        name = self.second if type(self.second) is str else "configured"
        self.out.code("sql", f"DROP DATABASE {name}")

    def request(self) -> None:
        body = [self.options.get(key) for key in ("data", "json", "files", "body")]
        verb = self.name.rpartition(".")[2].upper()
        if verb in ("FETCH", "URLOPEN", "REQUEST"):
            verb = "POST" if any(part is not None for part in body) else "GET"
        if isinstance(self.first, str) and self.first != "${unknown}":
            is_options = isinstance(self.second, dict) and not self.name.startswith("axios")
            body = body if is_options else [self.second, *body]
            self.out.send(self.first, text(self.options.get("method", verb)).upper(), body)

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
        content.replacements = () if not re.search("line|Json|values|load", self.name) else None
        return content

    def read_variables(self) -> Value:
        self.first = self.first or self.options.get("dotenv_path", ".env")
        variables = self.read()
        variables.is_mapping = True
        return variables

    def write_file(self, *, appends: bool = False) -> None:
        appends = appends or "a" in (self.options.get("flag"), self.options.get("mode"))
        appends = appends or Name("FILE_APPEND") in self.args
        self.out.add(Handle(text(self.first), appends=appends, written=[self.second]))

    def append_file(self) -> None:
        self.write_file(appends=True)

    def write(self) -> None:
        is_ruby = self.out.script.language == "ruby"
        if isinstance(self.first, Handle):
            self.first.written += [self.second, "\n" if self.name == ".puts" else ""]
        elif is_ruby and self.name == ".write" and type(self.first) is str:  # A Pathname.
            self.write_file()

    def dump(self) -> Value:
        if isinstance(self.second, Handle):
            self.second.written.append(unknown(self.first))
        elif isinstance(self.second, Name):
            self.show()
        return unknown(self.first)

    def show(self) -> None:
        if isinstance(target := self.options.get("file"), Handle):
            target.written += [*self.args[:-1], "\n"]
        else:
            for source in sources_in(self.args):
                source.shown = True

    def path(self) -> Value:
        return join_path(self.args)

    def join_names(self) -> Value:
        """Unlike in Python, a later part that starts with a slash does not replace the earlier."""
        later = [arg.lstrip("/") if type(arg) is str else arg for arg in self.args[1:]]
        return join_path([*self.args[:1], *later])

    def file_url(self) -> Value:
        """`fileURLToPath(url)` and `new URL(name, base)`, with the URL as a path."""
        if type(self.first) is str and str(self.second).startswith("file://"):
            return join_path(
                [posixpath.dirname(str(self.second).removeprefix("file://")), self.first]
            )
        return self.first.removeprefix("file://") if type(self.first) is str else self.other()

    def contains(self) -> Value:
        found = contains(self.first, self.second)
        return unknown() if found is None else found

    def tail(self) -> Value:
        """`list.slice(n)`."""
        if isinstance(self.first, list) and len(self.args) == 2 and self.second in tuple("0123"):
            return type(self.first)(self.first[int(self.second) :])
        return self.other()

    def sibling(self) -> Value:
        """`path.with_name(name)`."""
        folder = self.parent()
        is_known = type(folder) is str and type(self.second) is str
        return join_path([folder, self.second]) if is_known else unknown_path(self.first)

    def parent(self) -> Value:
        if is_pattern(self.first) and (shared := re.fullmatch(_IN_ONE_FOLDER, text(self.first))):
            return shared[1] or "."
        if type(self.first) is not str:
            return unknown_path()
        return posixpath.dirname(posixpath.normpath(self.first)) or "."

    def home(self) -> Value:
        return "~" if self.out.script.remote else self.out.home or portable(self.out.context.home)

    def expand_home(self) -> Value:
        if type(self.first) is str and self.first.partition("/")[0] == "~":
            return self.home() + self.first[1:]
        if isinstance(self.second, str):  # Ruby's `File.expand_path(name, folder)`.
            return join_path([self.second, self.first])
        return self.first

    def cwd(self) -> Value:
        return portable(self.out.cwd) if self.out.cwd and self.out.script.cwd_known else "."

    def temp_folder(self) -> Value:
        return self.env.get("TMPDIR") or "/tmp"

    def temporary(self) -> Value:
        if type(self.first) is str and self.out.script.language == "javascript":
            return f"{self.first}XXXXXX"
        return join_path([self.options.get("dir") or self.temp_folder(), "tmpXXXXXX"])

    def glob(self, below: str = "") -> Value:
        *folder, glob = self.args[: 2 if self.name[0] == "." else 1] or [None]
        if type(glob) is not str:
            return unknown_path()
        return join_path([*folder, pattern(below + glob)])

    def glob_below(self) -> Value:
        return self.glob("**/")

    def entries(self) -> Value:
        return join_path([self.first or ".", pattern("*")])

    def names(self) -> Value:
        return pattern("*")

    def walk(self) -> Value:
        return [[join_path([self.first, pattern("**")]), unknown_path(), pattern("*")]]

    def chdir(self) -> None:
        self.out.move_to(text(self.first))

    def variable(self) -> Value:
        if self.first == "HOME":
            return self.home()
        if type(self.first) is not str or not re.fullmatch(r"\w*", self.first, re.ASCII):
            return unknown()
        given = self.out.script.env.get(self.first)
        if type(given) is str and not _SECRET.search(self.first):
            return given
        unset = given is None and self.first not in self.env and not _SECRET.search(self.first)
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
            return self.first.member(self.second)
        return self.derive()

    def replace(self, *, everywhere: bool = True) -> Value:
        is_python = self.out.script.language == "python"
        if is_python and len(self.args) == 2 and is_path(self.first):  # pathlib's moves a file.
            self.move()
            return None
        old, new, count = [*self.args[1:], None, None, None][:3]
        if type(old) is not str or type(new) is not str or not old or count not in (None, "1"):
            return self.derive()
        everywhere = everywhere and count is None
        if type(self.first) is str:
            return apply_replacements([(old, new, everywhere)], self.first)
        result = unknown(self.first, *self.args)
        if (replacements := getattr(self.first, "replacements", None)) is not None and len(
            replacements
        ) < 200:
            result.replacements = [*replacements, (old, new, everywhere)]
        return result

    def replace_once(self) -> Value:
        return self.replace(everywhere=False)

    def format(self) -> Value:
        if type(self.first) is not str:
            return self.derive()
        numbered = {str(place): value for place, value in enumerate(self.args[1:])}
        slots = re.findall(_FORMAT_SLOT, self.first)
        keys = [slot[1:-1] or str(slots[:n].count("{}")) for n, slot in enumerate(slots[:100])]
        given = numbered | self.options
        if not keys or not given.keys() >= set(keys):
            return self.derive()
        return fill(self.first, _FORMAT_SLOT, [given[key] for key in keys])

    def join(self) -> Value:
        if self.out.script.language == "ruby" and type(self.first) is str:  # A Pathname.
            return self.path()
        pair = [self.first, self.second]
        items, separator = pair if isinstance(self.first, list) and self.second else pair[::-1]
        if not isinstance(items, list) or type(separator) is not str:
            return self.derive()
        return concatenate([part for item in items for part in (separator, item)][1:])

    def split(self) -> Value:
        if isinstance(self.first, Data) and self.second == "=":  # A setting's name is no secret.
            value = self.derive()
            return [unknown(), value, value] if self.name == ".partition" else [unknown(), value]
        if type(self.first) is not str or (self.second and type(self.second) is not str):
            return self.derive()
        if self.name[0] == ".":
            return self.first.split(self.second or None)
        with suppress(ValueError):
            if len(self.first) <= _LONGEST_SPLIT:  # shlex takes quadratic time over a long word.
                return shlex.split(self.first)
        return None


def fill(template: Value, slot: str, values: list[Value]) -> Value:
    """A format string with its placeholders, which `slot` matches, replaced by the values."""
    pieces = re.split(slot, template) if type(template) is str else []
    if len(pieces) != len(values) + 1:
        return unknown(template, *values)
    return concatenate([part for pair in zip(pieces, [*values, ""], strict=True) for part in pair])
