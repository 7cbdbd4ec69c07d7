"""Readers for programs whose output can be worked out without running them."""

from __future__ import annotations

import binascii
import os
import posixpath
import re
import shlex
from contextlib import suppress
from itertools import takewhile

from handrail import Unknown, lazy_pattern
from handrail_shell.call import Call
from handrail_shell.programs.builtins import variable
from handrail_shell.programs.general import by_table
from handrail_shell.state import Outcome, UncertainCwd
from handrail_shell.values import Stream, derived, join, streams_in, unresolved
from handrail_shell.words import unescape

_FEW_NUMBERS = 10
_ECHO_OPTION = lazy_pattern("-[neE]+")
_CONVERSION = lazy_pattern(r"(%[-+ #0-9.*]*[a-zA-Z%])")


def _print(call: Call, text: str) -> None:
    call.output.text = text
    call.output.sources += streams_in([text])


def echo(call: Call) -> None:
    given = list(takewhile(_ECHO_OPTION.fullmatch, call.argv[1:]))
    options, words = "".join(given), call.argv[1 + len(given) :]
    if "e" in options:
        words = [derived(word, unescape(word)) for word in words]
    _print(call, join([join(words, " "), "" if "n" in options else "\n"]))


def zsh_print(call: Call) -> None:
    _print(call, join([join(call.words, "\n" if call.has("-l") else " "), "\n"]))


def printf(call: Call) -> Outcome | None:
    if not call.words:
        return None
    template, pending = call.words[0], call.words[:0:-1]
    pieces: list[str] = []
    bits = _CONVERSION.split(template)
    while True:
        call.budget.spend_on(bits)
        for index, bit in enumerate(bits):
            if index % 2 and bit != "%%":
                pieces.append(_converted(bit, pending.pop() if pending else ""))
            else:
                pieces.append("%" if index % 2 else derived(template, unescape(bit)))
        if not pending or all(bit == "%%" for bit in bits[1::2]):
            break
    if name := call.value("-v"):
        call.output.text = ""
        return Outcome(call.state.assign({name: join(pieces)}), None)
    _print(call, join(pieces))
    return None


def _converted(conversion: str, value: str) -> str:
    if conversion == "%b":
        return derived(value, unescape(value))
    if conversion in ("%s", "%d") or isinstance(value, Unknown):
        return value
    return derived(value, shlex.quote(value)) if conversion == "%q" else unresolved(value)


def cat(call: Call) -> None:
    streams = call.inputs(call.operands)
    if call.flags.keys() - {"--"}:
        call.add_to_output(*streams)
    else:
        call.set_output(streams)


def tee(call: Call) -> None:
    call.set_output([call.input()])
    for word in call.operands:
        call.write(word, call.input(), "append" if call.has("-a", "--append") else "replace")
        if word in ("/dev/stderr", "/dev/tty"):
            call.input().show()


def pwd(call: Call) -> None:
    if call.cwd:
        _print(call, "." if isinstance(call.cwd, UncertainCwd) else f"{call.cwd}\n")


def path_part(call: Call) -> None:
    """`dirname`, `basename`, `realpath` and `readlink -f`."""
    if not call.operands or isinstance(word := call.operands[0], Unknown):
        return
    text: str | None = None
    if call.program == "basename" and not call.flags:
        text = posixpath.basename(word.rstrip("/")).removesuffix(join(call.operands[1:2]))
    elif call.program == "dirname":
        text = posixpath.dirname(word.rstrip("/") or word) or "."
    elif call.has("-f", "-e", "-m") or (call.program == "realpath" and not call.flags):
        text = call.locate(word)
    if text is not None and (len(call.operands) == 1 or call.program == "basename"):
        _print(call, derived(word, f"{text}\n"))


def mktemp(call: Call) -> None:
    template = join(call.operands[:1]) or "tmp.XXXXXXXXXX"
    folder = call.value("-p", "--tmpdir")
    if not folder and (not call.operands or call.has("-t", "--tmpdir")):
        temporary = variable(call, "TMPDIR")
        folder = temporary if isinstance(temporary, str) and temporary else "/tmp"
    unique = re.sub("X{3,}|$", f"XXXXXX{call.shell.steps}", template, count=1)
    name = join([derived(template, unique), *call.values("--suffix")])
    if folder:
        name = join([folder, name], "/")
    if path := call.on_disk(name):
        call.disk.make(path, None if call.has("-d", "--directory") else Stream(""))
    _print(call, join([name, "\n"]))


def base64(call: Call) -> None:
    stream = call.input(join(call.operands[:1]) or "-")
    call.add_to_output(stream)
    if call.has("-d", "-D", "--decode") and type(stream.text) is str:
        with suppress(ValueError):
            call.output.text = binascii.a2b_base64(stream.text).decode()


def which(call: Call) -> None:
    import shutil

    folders = call.shell.context.env.get("PATH", "")
    name = join(call.operands)
    local = name.replace("-", "_").isidentifier() and not call.state.remote
    if not local or len(name) >= 256:
        return
    if found := call.shell.context.observe(shutil.which, name, os.X_OK, folders):
        _print(call, f"{found}\n")


def seq(call: Call) -> None:
    if not call.flags and all(re.fullmatch(r"\d{1,9}", word) for word in call.operands or [""]):
        *start, last = map(int, call.operands)
        first, step = [*start, 1, 1][:2]
        if len(numbers := range(first, last + 1, step or 1)) <= _FEW_NUMBERS:
            _print(call, "".join(f"{number}\n" for number in numbers))


def translate(call: Call) -> None:
    """`tr`. Its output is known if it only replaces or deletes characters of a known input."""
    stdin = call.input()
    call.add_to_output(stdin)
    pair = [unescape(word) for word in call.operands]
    text = None if isinstance(stdin.text, Unknown) else stdin.text
    if text is not None and not any(isinstance(word, Unknown) for word in call.operands):
        sets = [_character_set(word[:100]) for word in pair]
        if not call.flags and len(sets) == 2 and all(sets):
            old, new = sets[0], sets[1].ljust(len(sets[0]), sets[1][-1])
            call.output.text = derived(text, text.translate(str.maketrans(old, new[: len(old)])))
        elif list(call.flags) == ["-d"] and len(sets) == 1 and sets[0]:
            call.output.text = derived(text, text.translate(str.maketrans("", "", sets[0])))
    elif pair == ["\n", "\0"]:
        call.output.names = stdin.names


def _character_set(word: str) -> str:
    """The characters that an operand of `tr` stands for. It is empty if that is not known."""
    word = word.replace("[:upper:]", "A-Z").replace("[:lower:]", "a-z").replace("[:digit:]", "0-9")
    if "[" in word[:-1]:
        return ""
    return re.sub(
        r"([ -~])-([ -~])", lambda m: "".join(map(chr, range(ord(m[1]), ord(m[2]) + 1))), word
    )


def cut(call: Call) -> None:
    """`cut -d X -f N`. Its output is known for a known input and one field or range of fields."""
    by_table(call)
    stdin, delimiter = call.io.stdin, call.value("-d", "--delimiter") or "\t"
    fields = re.fullmatch(r"([1-9]\d{0,2})(-([1-9]\d{0,2})?)?", call.value("-f", "--fields") or "")
    is_plain = call.flags.keys() <= {"-d", "--delimiter", "-f", "--fields"} and len(delimiter) == 1
    if not (stdin and fields and is_plain) or call.operands:
        return
    last = fields[3] if fields[2] else fields[1]
    wanted = slice(int(fields[1]) - 1, int(last) if last else None)

    def picked(line: str) -> str:
        if isinstance(line, Unknown):
            return call.output.as_unknown("$(input)")
        return (
            derived(line, delimiter.join(line.split(delimiter)[wanted]))
            if delimiter in line
            else line
        )

    if names := stdin.names:
        call.output.names = lambda: [picked(name) for name in names()]
    elif (text := stdin.text) and not isinstance(text, Unknown):
        call.output.text = derived(text, "".join(f"{picked(line)}\n" for line in text.splitlines()))
