"""Readers for sed, awk, yq and the programs that apply patches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal

from handrail import Effect, HandrailError, Unknown, lazy_pattern
from handrail.limits import PATH_LENGTH
from handrail_kit.observing import forbid_reuse
from handrail_kit.patches import patch_effects, unified_diff_effects
from handrail_shell.call import Call
from handrail_shell.drafts import Draft
from handrail_shell.patterns import compile_pattern
from handrail_shell.values import Chosen, Stream, derived, join, unresolved

Dialect = Literal["basic", "extended", "perl"]
Edit = Callable[[str], str | None]
_FIELD = r"((?:\\.|(?!\1)[^\\\n])*+)\1"
_SUBSTITUTION = rf"s([/|#,:@!~%]){_FIELD}{_FIELD}([gIi]*)"
_SIMPLE = lazy_pattern(rf"[\s;]*+{_SUBSTITUTION}\s*+(?:;|$|(?<=\n))")
_ANYWHERE = lazy_pattern(rf"(?<![a-zA-Z]){_SUBSTITUTION}")
_INSERTION = lazy_pattern(r"(?:^|[\d$/])\s?[aic][\\ ]\n?(.*)", re.DOTALL)
_ADDRESS = r"\d{1,9}|\$|/(?:\\.|[^/\\\n])++/"
_LINE_EDIT = lazy_pattern(rf"({_ADDRESS})?(?:,({_ADDRESS}))? *+(?:d|([ai])[\\ ] *+([^\\\n]++))")
_MOST_SUBSTITUTIONS = 200
_MOST_WORK = 1 << 22
_MOST_GROWTH = 1 << 16


def sed(call: Call) -> None:
    operands = [w for w in call.operands if w or not call.has("-i", "-I")]  # BSD's `-i ''`
    if call.flags.get("-i") == () and operands[:1] and re.fullmatch(r"\.\w+", operands[0]):
        del operands[0]
    scripts = call.values("-e", "--expression")
    if not scripts and not call.has("-f", "--file"):
        scripts, operands = operands[:1], operands[1:]
    script = join(scripts, "\n")
    if call.has("-f", "--file") or re.search(r"(?:^|[;/\dg}])\s?[wWe](?:\s|$)", script):
        call.describe(False)
    dialect: Dialect = "extended" if call.has("-E", "-r", "--regexp-extended") else "basic"
    if call.has("-i", "-I", "--in-place"):
        edit_in_place(call, operands, script, dialect)
        return
    call.add_to_output(*call.inputs(operands))
    if call.io.stdin and not operands and (edit := _editor(call, script, dialect)):
        _edit_stream(call, call.io.stdin, edit)


def _edit_stream(call: Call, stdin: Stream, edit: Edit) -> None:
    """Work out the output for an input that is a list of files or a short known text."""
    if stdin.names:
        call.output.names = partial(_renamed, stdin, edit)
    elif (text := stdin.text) and not isinstance(text, Unknown) and len(text) <= PATH_LENGTH:
        edited = edit(str(text)) if text.replace("\n", "").isprintable() else None
        call.output.text = edited and derived(text, edited)


def _renamed(stdin: Stream, edit: Edit) -> list[str]:
    listed = stdin.lines() or []
    known = [name for name in listed if not isinstance(name, Unknown) and name.isprintable()]
    if len(known) < len(listed) or (text := edit("\n".join(known))) is None:
        return [stdin.as_unknown("$(input)")]
    return [Chosen(line) for line in text.split("\n") if line]


def edit_in_place(call: Call, names: list[str], script: str, dialect: Dialect) -> None:
    added = [found[3] for found in _ANYWHERE.finditer(script[:65536])]
    if not added and (insertion := _INSERTION.search(script)):
        added = [insertion[1]]
    text = re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], "\n".join(added), flags=re.S)
    edit = _editor(call, script, dialect)
    for name in names:
        call.write(name, mode="edit", text=text or None, edit=edit)


def _editor(call: Call, script: str, dialect: Dialect) -> Edit | None:
    """A function that applies a sed script to a text, or None if the script is too complex."""
    by_line = not call.has("-n", "-z", "-0", "--quiet") and (dialect != "perl" or call.has("-p"))
    if not by_line or isinstance(script, Unknown):
        return None
    if one := _LINE_EDIT.fullmatch(script):
        return partial(_edit_lines, one.groups(), dialect)
    steps, at = list[tuple[str, ...]](), 0
    while len(steps) < _MOST_SUBSTITUTIONS and (step := _SIMPLE.match(script, at)):
        steps.append(step.groups()[1:])
        at = step.end()
    return partial(_substitute, steps, dialect) if steps and not script[at:].strip() else None


def _edit_lines(command: tuple[str, ...], dialect: Dialect, text: str) -> str | None:
    """Apply one `d`, `i` or `a` command, with its address or range."""
    first, last, action, new = command
    searches = [address for address in (first, last) if address and address[0] == "/"]
    patterns = {s: compile_pattern(s[1:-1], basic=dialect == "basic") for s in searches}
    if None in patterns.values():
        return None
    lines = text.removesuffix("\n").split("\n") if text else []

    def is_at(address: str, number: int) -> bool:
        if pattern := patterns.get(address):
            return bool(pattern.search(lines[number - 1]))
        return number == (len(lines) if address == "$" else int(address))

    result, inside = [], False
    for number, line in enumerate(lines, 1):
        chosen = inside or not first or is_at(first, number)
        if chosen and last:
            inside = (
                number < int(last) if last.isdecimal() else not (inside and is_at(last, number))
            )
        if not chosen:
            result.append(line)
        elif action:
            result += [new, line] if action == "i" else [line, new]
    return "".join(f"{line}\n" for line in result)


def _substitute(steps: list[tuple[str, ...]], dialect: Dialect, text: str) -> str | None:
    lines = text.removesuffix("\n").split("\n") if text else []
    size = len(text)
    for old, new, flags in steps:
        pattern = compile_pattern(old, basic=dialect == "basic", ignore_case="i" in flags.lower())
        if pattern is None or not old or re.search(r"\\[ULEul]", new):
            return None
        fill, count = partial(_filled, new, dialect), 0 if "g" in flags else 1
        for number, line in enumerate(lines):
            if len(line) * len(new) > _MOST_WORK or size > len(text) + _MOST_GROWTH:
                return None
            lines[number] = pattern.sub(fill, line, count=count)
            size += len(lines[number]) - len(line)
    return "\n".join(lines) + ("\n" if text.endswith("\n") else "")


def _filled(template: str, dialect: Dialect, found: re.Match[str]) -> str:
    """The replacement text of `s///`, with the groups of a match filled in."""

    def piece(token: re.Match[str]) -> str:
        sign = token[0].rstrip("}")[-1]
        if token[0] in ("&", "$&") or sign.isdigit():
            number = int(sign) if sign.isdigit() else 0
            return str(found.group(number) or "") if number <= len(found.groups()) else ""
        return {"n": "\n", "t": "\t"}.get(sign, token[0][1:])

    return re.sub(r"\\.|\$[&\d]|\$\{\d\}" if dialect == "perl" else r"\\.|&", piece, template)


def awk(call: Call) -> None:
    operands = call.operands
    if not call.has("-f", "--file"):
        program, operands = join(operands[:1]), operands[1:]
        if re.search(r'system|getline|>\s*"|\|\s*"|\|&', program):
            call.describe(False)
            call.script("awk", program)
    files = [word for word in operands if not re.match(r"\w+=", word)]
    _edit_or_show(call, files, in_place="inplace" in call.values("-i", "--include"))


def _edit_or_show(call: Call, files: list[str], *, in_place: bool, text: str | None = None) -> None:
    if in_place:
        for name in files:
            call.write(name, mode="edit", text=text)
    else:
        call.add_to_output(*call.inputs(files))


def yq(call: Call) -> None:
    operands = [word for word in call.operands if word not in ("e", "eval", "ea", "eval-all")]
    files = operands if len(operands) == 1 and call.exists(operands[0]) else operands[1:]
    in_place = call.has("-i", "--inplace", "--in-place")
    _edit_or_show(call, files, in_place=in_place, text=join(operands[:1]))


def apply_patch(call: Call) -> None:
    text = join(call.operands[:1]) or call.disk.text(call.io.stdin) or ""
    _record_patch(call, patch_effects(text, Path(call.cwd or "")))


def patch(call: Call) -> None:
    """`patch` and `git apply`."""
    is_git = call.program == "git"
    named = call.operands if is_git else call.values("-i", "--input") + call.operands[1:]
    diff = call.disk.text(call.input(join(named[:1]) or "-")) or ""
    strip = call.value("-p", "--strip") or "1"
    target = call.operands[0] if call.operands and not is_git else None
    call.budget.spend(len(target or "") * diff.count("\n+++ "))
    effects = unified_diff_effects(
        diff,
        Path(call.cwd or ""),
        strip=int(strip[:3]) if strip.isdecimal() else 1,
        reverse=call.has("-R", "--reverse"),
        target=target,
    )
    _record_patch(call, effects)


def _record_patch(call: Call, effects: Iterable[Effect]) -> None:
    """Record a patch's effects, or an edit of unknown files if the patch cannot be read."""
    try:
        drafts = [Draft.of(effect) for effect in effects]
    except (HandrailError, ValueError):
        drafts = []
    forbid_reuse(call.shell.context)
    if not drafts or not call.cwd or call.state.remote:
        call.write(unresolved("the patched files", "./"), mode="edit")
        return
    for draft in drafts:
        draft.update(origin=call.run, location=call.shell.location)
    call.shell.effects += drafts
