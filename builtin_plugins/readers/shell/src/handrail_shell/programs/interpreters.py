"""Readers for shells and for the interpreters of other languages."""

from __future__ import annotations

import base64
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from itertools import pairwise

from handrail import Unknown, lazy_pattern
from handrail_shell.call import Call
from handrail_shell.programs.editing import edit_in_place
from handrail_shell.state import IN_FILE, LETTER_OPTIONS, OPTIONS, Outcome, State, merge
from handrail_shell.values import Stream, derived, join

_SHEBANG = lazy_pattern(r"#! *(?:\S*/env +(?:-\S+ +)*)?(?:\S*/)?(\S+)")
_DJANGO_SHELL = lazy_pattern(r"(\S*/)?manage\.py shell(_plus)?")
_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/sbin/", "/opt/", "/nix/", "/snap/")
_LONGEST_SCRIPT = 1 << 17


def shell(call: Call) -> None:
    words = [word for word in call.words if word != "-"]
    if words and words[0].startswith("+"):  # `+e` turns an option off.
        call.describe()
        call.execute([call.program, *(words[2:] if words[0].endswith("o") else words[1:])])
    elif call.has("-n"):
        call.describe()
    elif call.has("-c"):
        call.describe()
        state = call.child(words[2:], join(words[1:2]) or call.program)
        state = state._replace(options=_options(call))
        call.succeeds_with += call.shell_out(join(words[:1]), state)
    elif words and not call.has("-s"):
        _run_script(call, call.input(words[0]), words[0], words[1:])
    else:
        _run_script(call, call.input(), "-", words)


def _options(call: Call) -> frozenset[str]:
    named = [name for letter, name in LETTER_OPTIONS.items() if call.has(f"-{letter}")]
    return OPTIONS.intersection(named + call.values("-o", "-O"))


def _run_script(call: Call, stream: Stream, name: str, arguments: list[str]) -> None:
    if (text := _script_in(call, stream)) is None:
        if name != "-" or call.io.stdin:
            call.opaque("the script to run cannot be read")
    elif name == "-" or f"script {name}" not in call.io.calls:
        call.describe()
        call.io = call.io._replace(calls=(*call.io.calls, f"script {name}"))
        state = call.child(arguments, name).assign({"BASH_SOURCE": name})
        state = state._replace(options=_options(call))
        with _limits_for(call, stream):
            call.succeeds_with += call.shell_out(text, state, stdin=name != "-", file=stream.file)


def _script_in(call: Call, stream: Stream) -> str | None:
    text = call.disk.text(stream)
    return None if stream.text is None and len(text or "") > _LONGEST_SCRIPT else text


def _limits_for(call: Call, stream: Stream) -> AbstractContextManager[None]:
    """Mark a script that comes from an existing file, and apply the limits for files to it."""
    if stream.text is not None:
        return nullcontext()
    call.io = call.io._replace(calls=(*call.io.calls, IN_FILE))
    return call.shell.file_limits(call.text, call.state)


def run_file(call: Call) -> bool:
    """Read a program given by its path, if it is a shell script or this command wrote it."""
    path = call.on_disk(derived(call.argv[0], call.argv[0].replace("\\", "/")))
    if not path or path.startswith(_SYSTEM_FOLDERS):
        return False
    if path.lower().endswith(".ps1"):
        return _code_file(call, "powershell", call.disk.content(path), call.argv[1:])
    call.add_fact("path", path)
    if path.lower().endswith((".bat", ".cmd")):
        return True
    if not (path in call.disk.files or path.endswith(".sh") or call.disk.allows(path, os.X_OK)):
        return False
    content = call.disk.content(path)
    if (text := call.disk.text(content)) is None:
        return False
    shebang = _SHEBANG.match(text)
    entry = call.shell.programs.find(shebang[1] if shebang else "sh")
    if entry and entry.reader == "interpreters:shell":
        call.flags = {}
        _run_script(call, content, call.argv[0], list(call.argv[1:]))
    elif entry and entry.language and path in call.disk.files:
        _written_file(call, entry.language, text, path, call.argv[1:])
    return True


def source(call: Call) -> Outcome | None:
    """`source` and `.`"""
    if len(call.argv) < 2 or f"script {call.argv[1]}" in call.io.calls:
        return None
    name = call.argv[1]
    stream = call.input(name)
    if call.state.options & {"xtrace", "verbose"}:
        stream.show()
    # Other files are skipped: `.env` files hold secrets, and tools such as nvm only set up PATH.
    is_own = (stream.file or "").startswith(f"{call.shell.context.root}/")
    is_code = (is_own and name.endswith((".sh", ".bash", ".zsh"))) or stream.text is not None
    if not is_code or (text := _script_in(call, stream)) is None:
        if isinstance(name, Unknown) or name == "/dev/stdin":
            call.opaque("the script to run cannot be read")
        return None
    call.describe()
    state = call.state.assign({"BASH_SOURCE": name})
    if call.argv[2:]:
        state = state.assign({"@": tuple(call.argv[2:])})
    call.shell.sourced, ends = True, list[State]()
    with _limits_for(call, stream):
        outcome = call.shell.source(
            text, state, call.io._replace(returns=ends), f"script {name}", stream.file
        )
        if end := reduce(merge, ends, outcome.either):
            return Outcome(end, end)
    return None


def interpreter(call: Call) -> None:
    """Code given inline, by heredoc or pipe, or in a file that this command line wrote."""
    language = call.entry.language
    inline, files = call.values_with_role("code"), call.words
    if inline:
        call.script(language, join(inline, "\n"))
        call.add_to_output(call.input())
        if language in ("perl", "ruby") and call.has("-i"):
            edit_in_place(call, files, join(inline, "\n"), "perl")
        elif language in ("perl", "ruby") and call.has("-n", "-p"):
            call.add_to_output(*map(call.input, files))
    elif files and files[0] not in ("-", "/dev/stdin"):
        path = call.locate(files[0]) or files[0]
        written = call.disk.files.get(path)
        if written and written.text is not None:
            _written_file(call, language, written.text, path, files[1:])
    elif (text := call.disk.text(call.io.stdin)) is not None:
        call.script(language, text)
    elif call.io.stdin:
        call.opaque("the script to run cannot be read")


def _written_file(call: Call, language: str, text: str, path: str, args: Sequence[str]) -> None:
    """Record the code in a file that an earlier command of this script wrote."""
    call.add_fact("script_read", "true")
    call.script(language, text, file=call.path(path), args=tuple(args))


def _code_file(call: Call, language: str, stream: Stream, args: Sequence[str]) -> bool:
    """Record the code in a file, and return whether the file could be read."""
    if not (text := call.disk.text(stream)):
        return False
    file = call.path(stream.file)
    location = f"{call.shell.context.name(file)}:1" if file else call.shell.location
    call.script(language, text, file=file, args=tuple(args), location=location)
    return True


def python(call: Call) -> None:
    if module := call.value("-m"):
        call.execute([module, *call.rest])
    else:
        call.record_run()
        interpreter(call)
        stdin = call.io.stdin
        if _DJANGO_SHELL.fullmatch(" ".join(call.words[:2])) and stdin and stdin.file:
            _code_file(call, "python", stdin, ())


def osascript(call: Call) -> None:
    """AppleScript, or JavaScript with `-l JavaScript`."""
    language = "javascript" if call.value("-l") == "JavaScript" else "applescript"
    text: str | None = join(call.values("-e"), "\n")
    if text := text or call.disk.text(call.input(join(call.operands[:1]) or "-")):
        call.script(language, text)


def windows_shell(call: Call) -> None:
    """PowerShell and cmd. Their options are whole words, in upper or lower case."""
    language, words = call.entry.language, list(call.argv[1:])
    for index, (word, value) in enumerate(pairwise(words), 1):
        option = word.lower().lstrip("-/")
        if word[:1] not in "-/" or not option:
            continue
        if ("command".startswith(option) or option == "k") and words[index:] != ["-"]:
            call.script(language, join(words[index:], " "))
            return
        if language == "powershell" and (option == "ec" or "encodedcommand".startswith(option)):
            _encoded(call, value)
            return
    script = next((word for word in words if word.lower().endswith(".ps1")), None)
    if script:
        stream = call.input(derived(script, script.replace("\\", "/")))
        _code_file(call, "powershell", stream, words[words.index(script) + 1 :])
    elif text := call.disk.text(call.input()):
        call.script(language, text)
    elif words and words[0][:1] not in "-/":
        call.script(language, join(words, " "))


def _encoded(call: Call, text: str) -> None:
    try:
        call.script("powershell", base64.b64decode(text, validate=True).decode("utf-16-le"))
    except ValueError:
        call.opaque("the code to run is computed")


def evaluate(call: Call) -> None:
    """`deno eval CODE`."""
    call.script(call.entry.language, join(call.operands[:1]))
