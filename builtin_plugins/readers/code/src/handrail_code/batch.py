"""Translates the commands of cmd, the Windows command interpreter, into bash."""

from __future__ import annotations

import ntpath
import re
import shlex
from collections.abc import Iterator

from handrail import Context, Effect, Script, lazy_pattern
from handrail_code.batch_flow import BatchFile
from handrail_code.output import Output
from handrail_code.windows import path_word

_TOKEN = lazy_pattern(r'\d?>&\d|\d?>>?|<|&&?|\|\|?|[\n()]|(?:"[^"\n]*"?|\^.|[^\s"&|<>()^])+')
_SEPARATORS = {"&": "\n", "\n": "\n", "(": "\n", ")": "\n", "&&": "&&", "||": "||", "|": "|"}
_SWITCHES = lazy_pattern(r"(/-?[a-zA-Z](:[-\w]+)?)+", re.IGNORECASE)
_SAME = {
    "cat": "type more",
    "cd": "cd chdir",
    "pushd": "pushd",
    "cp": "copy",
    "cp -r": "xcopy",
    "mv": "move ren rename",
    "mkdir": "md mkdir",
    "ls": "dir",
}
_COMMANDS = {name: command for command, names in _SAME.items() for name in names.split()}
_LEADING = {"if", "not", "else", "do", "call", "start", "", "/i", "/b", "/wait"}


def read(script: Script, context: Context) -> Iterator[Effect]:
    out = Output(script, context)
    lines = BatchFile(script).commands().items() if script.file else [(0, script.source)]
    out.translated([(index + 1, _line(text)) for index, text in lines])
    return out.effects()


def _line(text: str) -> str:
    if re.match(r"(?i)rem\b|::", text):
        return ":"
    pieces: list[str] = []
    words: list[str] = []
    for token in [*_TOKEN.findall(text), "\n"]:
        if token in _SEPARATORS:
            pieces += [_command(words) or ":", _SEPARATORS[token]]
            words = []
        else:
            words.append(token)
    return " ".join(pieces[:-1])


def _unquoted(token: str) -> str:
    text = re.sub(r'\^(.)|"', lambda found: found[1] or "", token)
    return re.sub(r"(?i)^%cd%", ".", text)


def _command(tokens: list[str]) -> str:
    words, redirects, pending = [], "", tokens[::-1]
    while pending:
        token = pending.pop()
        if re.fullmatch(r"\d?>>?|<", token) and pending:
            target = _unquoted(pending.pop())
            redirects += f" {token}{'/dev/null' if target.lower() == 'nul' else path_word(target)}"
        elif not re.fullmatch(r"\d?>&\d|\d?>>?|<", token):
            words.append(_unquoted(token))
    return _translated(_unwrapped(words)) + redirects


def _unwrapped(words: list[str]) -> list[str]:
    """The command after `if exist x`, `for ... do`, `call` and similar prefixes."""
    at = 0
    while at < len(words):
        first = words[at].lower().lstrip("@")
        if first in ("exist", "defined", "errorlevel"):
            at += 2
        elif first in _LEADING or "==" in first:
            at += 1
        else:
            break
    return words[at:]


def _name_and_arguments(words: list[str]) -> tuple[str, list[str]]:
    """cmd lets switches follow a command's name without a space, as in `rd/s/q`."""
    joined = re.fullmatch(r"(?i)@?(rd|rmdir|del|erase)((?:/\w)+)", words[0])
    first, *rest = [*joined.groups(), *words[1:]] if joined else words
    name = ntpath.basename(first.lstrip("@")).lower()
    return name.removesuffix(".exe").removesuffix(".com"), rest


def _translated(words: list[str]) -> str:
    if not words:
        return ""
    name, rest = _name_and_arguments(words)
    names = [word for word in rest if not _SWITCHES.fullmatch(word)]
    switches = set("".join(filter(_SWITCHES.fullmatch, rest)).lower().split("/"))
    paths = " ".join(map(path_word, names))
    if name in ("rd", "rmdir"):
        return f"rm -r -- {paths}" if "s" in switches else f"rmdir -- {paths}"
    if name in ("del", "erase"):
        return "rm -- " + " ".join(_deleted(each, below="s" in switches) for each in names)
    if name == "echo" and (variables := re.findall(r"%(\w+)%", " ".join(rest), re.ASCII)):
        return "echo " + " ".join(f'"${variable}"' for variable in variables)
    if name.endswith((".bat", ".cmd")):  # cmd also looks for a program in the current folder.
        return f"{path_word(ntpath.join('.', words[0].lstrip('@')))} {shlex.join(rest)}"
    if name in _COMMANDS:
        return f"{_COMMANDS[name]} -- {paths}"
    return (
        ":"
        if name in ("rem", "for", "set", "goto", "exit", "setlocal", "endlocal")
        or name[:1] in ("", ":")
        else shlex.join([name, *rest])
    )


def _deleted(name: str, *, below: bool) -> str:
    """What `del` deletes: the files in a folder, and with `/s` the matches in every subfolder."""
    folder, last = ntpath.split(name)
    if re.search(r"[*?]", last):
        return path_word(ntpath.join(folder, "**", last) if below and ":" not in name else name)
    contents = path_word(ntpath.join(name, "**" if below and ":" not in name else "*"))
    return (
        f"{path_word(name)} {contents}" if below or "." not in last.lstrip(".") else path_word(name)
    )
