"""Readers for programs that list, search and filter. Their output may feed `xargs rm`."""

from __future__ import annotations

import os
import re
from functools import cache, partial

from handrail import Unknown
from handrail_kit.observing import forbid_reuse
from handrail_shell.call import Call
from handrail_shell.limits import MATCHES, WORD, TooMany
from handrail_shell.patterns import compile_pattern
from handrail_shell.programs.general import by_table
from handrail_shell.state import Outcome, UncertainCwd
from handrail_shell.values import Chosen, Stream, chosen, join, unknown_paths_in

_TYPES = {"python": "py", "rust": "rs", "ruby": "rb", "markdown": "md", "yaml": "y*ml"}


def ls(call: Call) -> Outcome | None:
    """`ls` succeeds for files that exist, which matters in `ls .env || cp example .env`."""
    call.output.within = None if call.operands else "."
    if not call.has("-l", "-R", "-s", "-i", "-F", "-g", "-o"):
        call.output.names = cache(partial(_listed, call))
    as_test = call.operands and not (call.flags or isinstance(call.cwd, UncertainCwd))
    there = as_test and all(type(word) is str and call.exists(word) for word in call.operands)
    return Outcome(call.state, None) if there else None


def _listed(call: Call) -> list[str]:
    found: list[tuple[str, str]] = []
    for word in call.operands or ["."]:
        if not (path := call.on_disk(word)):
            return [unknown_paths_in(word) if not isinstance(word, Unknown) else word]
        if not call.is_folder(word) or call.has("-d"):
            found.append((word, path))
            continue
        try:
            names = call.disk.names(path)
        except TooMany:
            return [unknown_paths_in(".")]
        found += [(n, f"{path}/{n}") for n in names if n[0] != "." or call.has("-a", "-A")]
    if len(found) > MATCHES:
        return [unknown_paths_in(".")]
    if call.has("-t"):
        forbid_reuse(call.shell.context)
        found.sort(key=lambda pair: -os.lstat(pair[1]).st_mtime if os.path.lexists(pair[1]) else 0)
    return [Chosen(name) for name, _ in (found[::-1] if call.has("-r") else found)]


def reorder(call: Call) -> None:
    """`sort`, `uniq`, `head` and `tail` give some of the lines that they get."""
    by_table(call)
    stdin = call.io.stdin
    if stdin and stdin.names and not call.operands:
        call.output.names = partial(_kept, call, stdin)


def _kept(call: Call, stdin: Stream) -> list[str]:
    lines = stdin.lines() or []
    count = call.value("-n", "--lines") or join([f[1:] for f in call.flags if f[1:].isdigit()])
    ordered = stdin.run and stdin.run.get("program") == "ls" and call.program in ("head", "tail")
    if not ordered or not re.fullmatch(r"[-+]?\d{1,9}", count) or Unknown in map(type, lines):
        return lines
    if call.program == "head":
        return lines[: int(count)]
    return lines[max(int(count) - 1, 0) :] if count[0] == "+" else lines[-abs(int(count)) :]


def grep(call: Call) -> None:
    if call.has("--files"):
        narrowed = call.has("-g", "--glob", "-t", "--type")
        call.output.within = None if narrowed or call.operands else "."
        return
    patterns, files = call.values("-e", "--regexp"), call.operands
    if not patterns and not call.has("-f", "--file"):
        patterns, files = files[:1], files[1:]
    recursive, stdin = call.holds(call.entry.recursive), call.io.stdin
    if not files and (stdin or not recursive):
        call.add_to_output(call.input())
        if stdin and stdin.names and not call.holds(call.entry.quiet) and not call.has("-o"):
            call.output.names = partial(_filtered, call, stdin, patterns)
    else:
        _search_files(call, files or ["."], patterns, recursive=recursive)


def _search_files(call: Call, files: list[str], patterns: list[str], *, recursive: bool) -> None:
    inverted = call.has("-v", "--invert-match", "--passthru")
    pattern = None if inverted or not patterns else join(patterns, "|")
    narrowing = _narrowing(call) if recursive else {}
    for word in files:
        folder = call.is_folder(word)
        if folder and recursive:
            call.add_to_output(call.input(word, pattern=pattern, recursive=True, **narrowing))
        elif not folder:
            call.add_to_output(call.input(word, pattern=pattern))
    if call.has("-l", "-L", "--files-with-matches", "--files-without-match"):
        call.output.names = lambda: [
            unknown_paths_in(word) if call.is_folder(word) else chosen(word) for word in files
        ]


def _narrowing(call: Call) -> dict[str, object]:
    """The fields of `Read` that say which files a recursive search covers."""
    globs = call.values("-g", "--glob", "--iglob")
    include = call.values("--include") + [glob for glob in globs if glob[:1] != "!"]
    include += [f"*.{_TYPES.get(kind, kind)}" for kind in call.values("-t", "--type")]
    exclude = call.values("--exclude", "--exclude-dir") + [g[1:] for g in globs if g[:1] == "!"]
    unrestricted = sum(word.count("u") for word in call.argv if re.fullmatch(r"-[a-zA-Z]+", word))
    # A file that a glob includes is searched even if it is hidden or ignored.
    selective = call.entry.skips_ignored and not any(g[:1] != "!" for g in globs)
    if selective and call.program != "git" and unrestricted < 2 and not call.has("--hidden", "-."):
        exclude.append(".*")
    everything = unrestricted or call.has("--no-ignore", "--no-ignore-vcs", "--no-index")
    skips = bool(selective and not everything)
    return {"include": tuple(include), "exclude": tuple(exclude), "skips_ignored": skips}


def _filtered(call: Call, stdin: Stream, patterns: list[str]) -> list[str]:
    lines = stdin.lines() or []
    call.budget.spend(WORD * len(lines) * len(patterns))
    fixed = call.has("-F", "--fixed-strings")
    basic = call.program == "grep" and not fixed and not call.has("-E", "-P", "--extended-regexp")
    compiled = [
        compile_pattern(re.escape(p) if fixed else p, basic=basic, ignore_case=call.has("-i"))
        for p in patterns
        if not isinstance(p, Unknown)
    ]
    usable = [pattern for pattern in compiled if pattern]
    if not usable or len(usable) < len(patterns) or call.has("-w", "-x"):
        return lines
    inverted = call.has("-v", "--invert-match")
    return [
        line
        for line in lines
        if isinstance(line, Unknown)
        or not line.isprintable()
        or any(pattern.search(str(line)) for pattern in usable) != inverted
    ]
