"""Works out what a script's argument parser returns, so that `if args.reset:` can be decided."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NoReturn

from handrail_code.values import Data, Value, unknown

_ACTIONS = ("store", "store_true", "store_false", "store_const", "append", "count")
_GROUPS = ("add_argument_group", "add_mutually_exclusive_group")


def _key(name: str) -> str:
    """`dry-run`, `dry_run` and `dryRun` are one option."""
    return re.sub("[-_]", "", name).lower()


class Options:
    """The result of a parser such as minimist, yargs or commander, from the arguments alone."""

    def __init__(self, args: Sequence[str]) -> None:
        self.positional = [arg for arg in args if arg[:1] != "-"]
        self._given: dict[str, Value] = {}
        for arg, following in pairwise([*args, "-"]):
            name, equals, value = arg.partition("=")
            if name[:1] == "-" and not equals:
                self._given[_key(name)] = True if following[:1] == "-" else following
            elif name[:1] == "-":
                self._given[_key(name)] = value
        # A short option or an unknown word could stand for any long option.
        self._is_complete = not any(isinstance(a, Data) or re.match("-[^-]", a) for a in args)

    def get(self, name: str, default: Value = False) -> Value:
        if name in ("_", "positionals", "args", "input"):
            return self.positional
        if name in ("values", "flags", "options", "argv"):
            return self
        return self._given.get(_key(name), default if self._is_complete else unknown())


class _QuietParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


class Parser:
    """One of the script's argparse objects. The declarations are repeated on a real parser."""

    def __init__(self, real: Any = None) -> None:
        self._real: Any = real or _QuietParser(prog="script", add_help=False)

    def call(
        self, method: str, args: list[Value], options: dict[str, Value], argv: Sequence[str]
    ) -> Value:
        try:
            return self._call(method, args, options, argv)
        except (ValueError, TypeError, AttributeError, LookupError, argparse.ArgumentError):
            return unknown()

    def _call(
        self, method: str, args: list[Value], options: dict[str, Value], argv: Sequence[str]
    ) -> Value:
        if method in _GROUPS:
            return self
        if method == "add_subparsers":
            return Parser(self._real.add_subparsers(prog="script", dest=options.get("dest", "_")))
        if method == "add_parser":
            return Parser(self._real.add_parser(args[0], add_help=False))
        if method == "add_argument":
            self._real.add_argument(*args, **_plain_settings(options))
        elif method == "set_defaults":
            self._real.set_defaults(**options)
        elif method in ("parse_args", "parse_known_args") and not any(
            isinstance(arg, Data) for arg in argv
        ):
            parsed, rest = self._real.parse_known_args(list(argv))
            values = {name: False if v is None else v for name, v in vars(parsed).items()}
            return values if method == "parse_args" else [values, rest]
        return unknown()


def _plain_settings(options: dict[str, Value]) -> dict[str, Any]:
    """The settings of `add_argument` that are plain data. Types and choices are left out."""
    settings: dict[str, Any] = {
        key: options[key] for key in ("dest", "default", "const") if key in options
    }
    if "action" in options:
        settings["action"] = options["action"] if options["action"] in _ACTIONS else "store_true"
    if settings.get("action") in ("append", "count"):
        settings.pop("default", None)
    if options.get("nargs") in ("?", "*", "+"):
        settings["nargs"] = options["nargs"]
    return settings
