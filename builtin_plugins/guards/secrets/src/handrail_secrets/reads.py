"""Stops a secret file's content from reaching the model, the network or an unprotected copy."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from handrail import Context, Delete, Effect, Finding, Read, Run, Send, Write
from handrail_kit.file_classes import may_be_secret_file
from handrail_kit.locations import is_temporary
from handrail_kit.tool_calls import with_location
from handrail_secrets import environment, files, filters, flow
from handrail_secrets.findings import finding
from handrail_secrets.scanner import Scanner

_SYMBOLIC = ("-s", "--symbolic")
_SHOW_NO_LINES = ("-o", "--only-matching", "-q", "-c", "-l")


def check(context: Context) -> Iterator[Finding]:
    for effect in context.effects:
        yield from with_location(_check_effect(effect, context), effect)


def _check_effect(effect: Effect, context: Context) -> Iterator[Finding]:
    match effect:
        case Read(recursive=True, path=Path() as folder, remote=None):
            yield from _folder(effect, folder, context)
        case Read() if files.is_secret(path := _path(effect), context, effect.spelled):
            yield from _file(effect, path, context)
        case Delete(path=Path() as path, moved_to=Path() as copy):
            if files.is_secret(path, context):
                yield from _copied(context.name(path), [copy], context)
        # A symbolic link needs no check: reads are judged by what it points to.
        case Write(origin=Run(program="ln") as ln, source=Path() as path, path=Path() as link):
            if not ln.has(*_SYMBOLIC) and files.is_secret(path, context):
                yield from _copied(context.name(path), [link], context)
        case Send() if not flow.is_local(effect):
            yield from _upload(effect, context)


def _path(read: Read) -> Path:
    """A file that is unknown or remote gets a path that does not exist, so only its name counts."""
    if read.path and not read.remote:
        return read.path
    return Path("/…", (read.spelled or str(read.path)).replace("\\", "/").lstrip("/"))


def _sent(name: str) -> Finding:
    advice = "Leave it out. If it must go there, a person should send it."
    return finding("upload", f"This would send the secrets in {name} over the network.", advice)


def _surviving(read: Read, lines: list[filters.Line], consumers: list[Run]) -> list[filters.Line]:
    """The lines that are left after the reading program and the filters behind it."""
    if read.origin:
        return filters.apply(lines, [read.origin, *consumers])
    return filters.search(lines, read.pattern) if read.pattern else lines


def _file(read: Read, path: Path, context: Context) -> Iterator[Finding]:
    name = context.name(path) if path == read.path else read.spelled
    consumers = flow.downstream(read.origin, context)
    if not _reveals(read, path, consumers, context):
        return
    if not read.origin and context.once(_shows_only_names):
        return
    # `export` does not consume a secret safely, because `set -x` prints its arguments.
    printers = [run for run in consumers if run.program != "export"]
    if flow.is_uploaded(read.origin, context):
        yield _sent(name)
    elif read.shown and not filters.is_consumed(printers):
        advice = "Programs can load it without showing it."
        if "env" in path.name and _has_one_setting_a_line(path):
            advice += f" To see its names: `cut -d= -f1 {shlex.quote(read.spelled or name)}`."
        yield finding("read", f"This would show the secrets in {name} to the model.", advice)
    elif read.origin and _copies(read.origin, consumers):
        yield from _copied(name, flow.written_by([read.origin, *consumers], context), context)


def _has_one_setting_a_line(path: Path) -> bool:
    """Whether `cut -d= -f1` hides every value. It shows a value that runs over several lines."""
    lines = filters.lines_of(files.content(path) or "")
    return not filters.leaks(replace(line, text=line.text.partition("=")[0]) for line in lines)


def _copied(name: str, copies: list[Path], context: Context) -> Iterator[Finding]:
    for copy in copies:
        if not may_be_secret_file(copy.as_posix()) and not files.is_secret(copy, context):
            message = f"This would put the secrets in {name} into {context.name(copy)}."
            yield finding("copy", message, "Use the file where it is, or keep its name.")


def _shows_only_names(context: Context) -> bool:
    """Whether the call is like `while IFS== read name value; do echo "$name"; done < .env`."""
    runs = context.effects_of(Run)
    reader = next((run for run in runs if run.program == "read" and run.operands), None)
    if not reader:
        return False
    # The last variable takes the rest of the line, and with it the value.
    value = rf"\$\{{?{re.escape(reader.operands[-1])}\b(?!:?\+|%%=\*)"
    if reader.env.get("IFS") == "=" and len(reader.operands) > 1:
        runs = [run for run in runs if run.shown and run.program in ("echo", "printf")]
        return not any(re.search(value, word) for run in runs for word in run.args)
    command = (context.event.tool and context.event.tool.command) or ""
    return len(reader.operands) == 1 and "%%=*" in command and not re.search(value, command)


def _copies(origin: Run, consumers: list[Run]) -> bool:
    """Whether the written file will contain the content that was read. A signature will not."""
    copiers = "cp|mv|install|rsync|tar|zip|7z"
    return bool(re.fullmatch(copiers, origin.program)) or not (
        origin.program in ("openssl", "python", "python3", "node")
        or filters.is_consumed([origin, *consumers])
    )


def _is_own_text(read: Read, context: Context) -> bool:
    """Whether the file will hold only what the call spells out, which the model has seen."""
    writes = [w for w in context.effects_of(Write) if w.path == read.path and w.mode != "metadata"]
    others = (r for r in context.effects_of(Run) if not r.described and r is not read.origin)
    spelled = all(type(write.text) is str and not write.source for write in writes)
    command = context.event.tool.command if context.event.tool else None
    lines = {line.strip() for write in writes for line in (write.text or "").splitlines()}
    quoted = spelled and all(line in (command or "") for line in lines)
    is_fixture = read.path and is_temporary(context, read.path)
    return bool(writes) and quoted and bool(is_fixture or not any(others))


def _reveals(read: Read, path: Path, consumers: list[Run], context: Context) -> bool:
    """Whether a secret value of the file would come out of the pipeline."""
    if path.name == "environ":
        return filters.leaks(_surviving(read, environment.lines(context), consumers))
    text = files.content(path)
    if text is None and _is_own_text(read, context):
        return False
    lines = _surviving(read, filters.lines_of(text or ""), consumers)
    if filters.leaks(lines):
        return True
    runs = [read.origin, *consumers] if read.origin else []
    searches = read.pattern or any(map(filters.is_search, runs))
    # A search that would let any secret through, such as `grep .`, is judged like `cat`.
    secrets = (
        replace(line, hypothetical=False) for line in (filters.ANY_VARIABLE, filters.ONE_SETTING)
    )
    if lines and searches and not all(_surviving(read, [line], consumers) for line in secrets):
        return False  # The search shows only plain settings.
    # The file may change before it is read, so a made-up secret is tried as well.
    probe = filters.ONE_SETTING
    if text is None and not re.search(r"env|vars|credentials|rc$|json$", path.name):
        probe = filters.ONE_VALUE
    if path != read.path:  # Its content is unknown, so any search may match.
        runs = [run for run in runs if not filters.is_search(run) or run.has(*_SHOW_NO_LINES)]
        return filters.leaks(filters.apply([probe], runs))
    return filters.leaks(_surviving(read, [probe], consumers))


def _reached(read: Read, folder: Path, context: Context) -> Iterator[Path]:
    """The secret files of which a recursive read would give out a value."""
    globs = [*read.include, *(f"!{glob}" for glob in read.exclude)]
    wanted = [name for glob in globs if glob[:1] != "!" for name in _names(glob)]
    unwanted = [name for glob in globs if glob[:1] == "!" for name in _names(glob[1:])]

    def enters(name: str) -> bool:
        return not any(fnmatch(name, glob) for glob in unwanted)

    # A host's own search tool is ripgrep, where a matching glob overrides every ignore file.
    skips_ignored = read.skips_ignored or not (read.origin or wanted)
    for path in files.secrets_under(folder, context, enters):
        named = not wanted or any(fnmatch(path.name, glob) for glob in wanted)
        found = named and enters(path.name) and _found_in(read, path, context)
        if found and not (skips_ignored and files.is_ignored(path, context)):
            yield path


def _names(glob: str) -> list[str]:
    """The last part of a glob, with its braces expanded."""
    braces = re.fullmatch("([^{]*){([^}]*)}(.*)", glob)
    globs = [braces[1] + each + braces[3] for each in braces[2].split(",")] if braces else [glob]
    return [each.removesuffix("/**").rstrip("/").rpartition("/")[2] for each in globs]


def _found_in(read: Read, path: Path, context: Context) -> bool:
    prefix = f"{read.spelled.rstrip('/')}/{path.relative_to(read.path or '/')}:"
    lines = _surviving(read, filters.lines_of(files.content(path) or ""), [])
    lines = [filters.Line(prefix + line.text, line.value) for line in lines]
    consumers = flow.downstream(read.origin, context)
    return filters.leaks(filters.apply(lines, consumers)) and files.is_secret(path, context)


def _folder(read: Read, folder: Path, context: Context) -> Iterator[Finding]:
    consumers = flow.downstream(read.origin, context)
    if flow.is_uploaded(read.origin, context):
        yield from _sent_folder(read, folder, context)
    elif read.shown and not filters.is_consumed(consumers):
        if path := next(_reached(read, folder, context), None):
            message = f"This would show secret lines of {context.name(path)} to the model."
            advice = f"Narrow the search, or leave {path.name} out of it."
            yield finding("read", message, advice)
    elif files.is_secret_folder(folder) and read.origin and _copies(read.origin, consumers):
        copies = flow.written_by([read.origin, *consumers], context)
        if any(folder.name not in copy.name for copy in copies):
            message = f"This would copy the secrets in {context.name(folder)} elsewhere."
            yield finding("copy", message, "Use them where they are.")


def _sent_folder(read: Read, folder: Path, context: Context) -> Iterator[Finding]:
    if files.is_secret_folder(folder):
        yield _sent(context.name(folder))
    elif read.origin and any(re.search("-from|filter", flag) for flag in read.origin.flags):
        return  # The excluded files are listed in another file.
    else:
        excluded = read.origin.values("--exclude") if read.origin else ()
        read = replace(read, exclude=(*read.exclude, *excluded))
        if path := next(_reached(read, folder, context), None):
            yield _sent(context.name(path))


def _upload(send: Send, context: Context) -> Iterator[Finding]:
    for path in send.files:
        if os.path.isdir(path) or files.is_secret_folder(path):
            yield from _sent_folder(Read(path=path, origin=send.origin), path, context)
        elif files.is_secret(path, context) or _holds_credential(path, context):
            yield _sent(context.name(path))


def _holds_credential(path: Path, context: Context) -> bool:
    leaks = context.once(Scanner).leaks(context.name(path), (files.content(path) or "").encode())
    return any(not leak.allowed_inline for leak in leaks)
