"""Finds the changed lines of code that no test ran, for Python, Go, Jest and Vitest.

The tests are run once more for this, so that measuring cannot change their recorded result.
"""

from __future__ import annotations

import ast
import json
import posixpath
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from handrail_workflow.content import Diff
from handrail_workflow.evidence import results
from handrail_workflow.evidence.package import PYTHON_MANIFESTS, Step
from handrail_workflow.evidence.running import Runner
from handrail_workflow.layout import read

TRACER = Path(__file__).parent / "line_tracer"


class Statement(NamedTuple):
    name: str
    lines: range
    ran: bool
    in_function: bool


def changed_statements(runner: Runner, steps: list[Step], diff: Diff) -> list[Statement]:
    """Return the measured statements that the diff touches, each with whether a test ran it."""
    texts = diff.texts(filter(diff.layout.needs_test, diff.files))
    changed = {name: lines for name, pair in texts.items() if (lines := _new_lines(*pair))}
    measured: dict[tuple[str, range], Statement] = {}
    for step in steps:
        for statement in _measure(runner, step, list(changed)):
            key = statement.name, statement.lines
            is_changed = not changed.get(statement.name, set()).isdisjoint(statement.lines)
            if is_changed and (statement.ran or key not in measured):
                measured[key] = statement
    return sorted(measured.values(), key=lambda each: (each.name, each.lines.start))


def _new_lines(before: str, after: str) -> set[int]:
    old, new = ([line.strip() for line in text.split("\n")] for text in (before, after))
    edits = SequenceMatcher(None, old, new).get_opcodes()
    spans = (range(start, end) for tag, _, _, start, end in edits if tag != "equal")
    return {index + 1 for span in spans for index in span if new[index]}


def _measure(runner: Runner, step: Step, names: list[str]) -> list[Statement]:
    folder = runner.root / step.folder
    names = [name for name in names if (runner.root / name).is_relative_to(folder)]
    suffixes = {posixpath.splitext(name)[1] for name in names}
    program = results.runner_of(step.command, folder)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if program in ("jest", "vitest"):
            has_scripts = any(re.fullmatch(r"\.[cm]?[jt]sx?|\.vue", each) for each in suffixes)
            return list(_javascript(runner, step, program, Path(scratch))) if has_scripts else []
        if ".go" in suffixes and (folder / "go.mod").exists():
            return list(_go(runner, step, Path(scratch)))
        if modules := [name for name in names if name.endswith(".py")]:
            return list(_python(runner, step, modules, Path(scratch)))
    return []


def _python(runner: Runner, step: Step, names: list[str], scratch: Path) -> Iterator[Statement]:
    paths = {name: str(runner.root / name) for name in names}
    (scratch / "files.json").write_text(json.dumps(list(paths.values())), "utf-8")
    config = "".join(read(runner.root / step.folder / name) for name in PYTHON_MANIFESTS)
    replace(
        runner,
        import_paths=[TRACER],
        pytest_options=["--no-cov"] if "--cov" in step.command + config else [],
        env={"HANDRAIL_TRACE_FOLDER": str(scratch)},
    ).run(step)
    try:
        records = [json.loads(read(path)) for path in scratch.glob("*.lines")]
    except ValueError:
        return
    ran = {tuple(line) for record in records for line in record["lines"]}
    # If no changed file was even imported, the tests may be running an installed copy of the code.
    if not ran or not all(record["complete"] for record in records):
        return
    for name, path in paths.items():
        with suppress(SyntaxError, ValueError, RecursionError):
            for lines, in_function in _statements(ast.parse(read(Path(path))), False):
                was_run = any((path, line, in_function) in ran for line in lines)
                yield Statement(name, lines, was_run, in_function)


def _statements(node: ast.AST, in_function: bool) -> Iterator[tuple[range, bool]]:
    """Yield the lines of each simple statement, and whether it lies inside a function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and "TYPE_CHECKING" in ast.unparse(child.test):
            continue
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _statements(child, True)
        elif isinstance(child, ast.ClassDef):
            yield from _statements(child, False)
        elif isinstance(child, ast.If | ast.While):
            yield _lines_of(child.test), in_function
            yield from _statements(child, in_function)
        elif hasattr(child, "body") or isinstance(child, ast.Match):
            yield from _statements(child, in_function)
        elif isinstance(child, ast.stmt) and _is_executed(child, node):
            yield _lines_of(child), in_function


def _lines_of(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _is_executed(statement: ast.stmt, parent: ast.AST) -> bool:
    """Docstrings, declarations and the `...` of a protocol's method compile to nothing."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        is_top_level = isinstance(parent, ast.FunctionDef) and not parent.col_offset
        is_overload = bool(getattr(parent, "decorator_list", None))
        return statement.value.value is ... and is_top_level and not is_overload
    if isinstance(statement, ast.AnnAssign):
        return statement.value is not None
    return not isinstance(statement, ast.Global | ast.Nonlocal)


def _go(runner: Runner, step: Step, scratch: Path) -> Iterator[Statement]:
    profile = scratch / "cover.out"
    replace(runner, env={"GOFLAGS": f"-coverpkg=./... -coverprofile={profile}"}).run(step)
    module = re.search(r"(?m)^module +(\S+)", read(runner.root / step.folder / "go.mod"))
    blocks = re.findall(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", read(profile))
    for path, first, last, count in blocks:
        inner = path.removeprefix(f"{module[1]}/") if module else path
        name = posixpath.normpath(f"{step.folder}/{inner}")
        yield Statement(name, range(int(first), int(last) + 1), count != "0", True)


def _javascript(runner: Runner, step: Step, program: str, scratch: Path) -> Iterator[Statement]:
    folder = runner.root / step.folder
    if program == "jest":
        options = ["--coverage", "--coverageReporters=json", f"--coverageDirectory={scratch}"]
    elif any(any(base.glob("node_modules/@vitest/coverage-*")) for base in (folder, runner.root)):
        options = ["--coverage.enabled", "--coverage.reporter=json"]
        options.append(f"--coverage.reportsDirectory={scratch}")
    else:
        return
    runner.run(step, options)
    with suppress(ValueError, KeyError, TypeError):
        for path, file in json.loads(read(scratch / "coverage-final.json")).items():
            name = runner.layout.name(Path(path)) or path
            functions = [each["loc"] for each in file["fnMap"].values()]
            for key, place in file["statementMap"].items():
                line = place["start"]["line"]
                inside = any(f["start"]["line"] < line <= f["end"]["line"] for f in functions)
                yield Statement(name, range(line, line + 1), file["s"][key] > 0, inside)


def describe(statements: list[Statement]) -> str:
    """List statements by file and line, as in `shop.py:4-6, 9; cart.py:2`."""
    spans: dict[str, list[list[int]]] = {}
    for statement in statements:
        first, last = statement.lines[0], statement.lines[-1]
        own = spans.setdefault(statement.name, [])
        if own and first <= own[-1][1] + 1:
            own[-1][1] = max(last, own[-1][1])
        else:
            own.append([first, last])
    return "; ".join(
        f"{name}:" + ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in own)
        for name, own in spans.items()
    )
