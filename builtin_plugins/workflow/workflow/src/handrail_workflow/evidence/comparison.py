"""Compares the tests with those of the base, the commit at which the work began.

Up to three runs are compared:

- the *present* run, which `verify` has already made;
- the *crossed* run: the base's tests, test settings and test command, on the new code;
- the *base* run: the base as it was.

A test that passed in the base run must pass in both others. This one rule covers deleted tests and
parameters, changed expectations, early returns, skips, markers and narrower commands.
"""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace

from handrail import cached_property, lazy_pattern
from handrail_kit.globs import name_matches
from handrail_kit.json_data import read_json, table_in
from handrail_workflow.content import Content, Diff
from handrail_workflow.discipline.cases import cases
from handrail_workflow.evidence import copies, discovery
from handrail_workflow.evidence.package import Step
from handrail_workflow.evidence.python_steps import is_test_module
from handrail_workflow.evidence.results import Results, function_of, short_name
from handrail_workflow.evidence.running import COUNTED, Outcome, Runner
from handrail_workflow.layout import Role

FAILS, GONE = "fails on the new code as the base had it", "no longer runs"
WHOLE_SUITE = "the test suite"
"""Stands for the tests of a runner that does not name them."""
MAX_IGNORED_MODULES = 300
"""More `--ignore` options than this might not fit into an environment variable."""
_TEST_SETTINGS = (
    *("*handrail*.toml", "Makefile", "makefile", "GNUmakefile", "justfile", "*test*.sh"),
    *("pyproject.toml", "setup.cfg", "tox.*", "*pytest.*", "behave.ini", "Cargo.toml"),
    *("package.json", "jest.*", "vite.config.*", "vitest.*", ".mocharc*", "playwright.config.*"),
    *("/.github/workflows/", ".gitlab-ci.yml", "/.circleci/"),
)
_LAUNCHER = lazy_pattern(r"(?:^|[ ;&|])(?:node|tsx|ts-node|sh|bash) ([\w.][\w./-]*)")


class Suite:
    """The outcomes of all test commands in one run."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes = outcomes
        self.tests = Results()
        for outcome in outcomes:
            self.tests.add(outcome.tests)
        self.passes = sum(outcome.counts["passed"] for outcome in outcomes if outcome.counts)
        self.by_function = Counter(map(function_of, self.tests.passed.elements()))
        self.is_green = bool(outcomes) and all(each.status == "passed" for each in outcomes)
        self.names_its_tests = 0 < self.passes <= self.tests.passed.total()


@dataclass
class Comparison:
    lost: dict[str, str] = field(default_factory=dict)
    """Maps each test that passed on the base, and no longer does, to what happened to it."""
    failing_on_base: set[str] = field(default_factory=set)
    """The tests that fail now and failed on the base too."""
    base: Suite | None = None
    """The base run, if it was needed."""


class Comparer:
    """`steps` are the present test commands, and `announce` is told of each further run.

    With `thorough`, no run is left out or narrowed to save time.
    """

    def __init__(
        self,
        content: Content,
        diff: Diff,
        steps: list[Step],
        present: Suite,
        announce: Callable[[str], None],
        *,
        thorough: bool,
    ) -> None:
        self.content, self.diff, self.layout = content, diff, content.layout
        self.steps, self.present, self.announce = steps, present, announce
        self.thorough = thorough

    def compare(self) -> Comparison:
        failing_files = {test.partition("::")[0] for test in self.present.tests.failed}
        if any(name in self.diff.files and name not in self.diff.old for name in failing_files):
            return Comparison()  # A new test fails, so the work cannot pass whatever the base does.
        crossed = None
        if self._test_side and self._has_new_code:
            crossed = self._run("the base's tests on the new code", self._test_side)
        if not (self.thorough or self._needs_base_run(crossed)):
            return Comparison()
        base = self._run("the base's tests on the base's code", self.diff.files)
        if base.names_its_tests:
            lost = self._lost_by_name(base, crossed or base)
        else:
            lost = dict(self._lost_by_count(base, crossed or base))
        return Comparison(lost, self.present.tests.failing_alike(base.tests), base)

    @cached_property
    def _test_side(self) -> set[str]:
        """The changed files that can affect which existing tests run, and what they expect."""
        words = {word.removeprefix("./") for step in self.steps for word in step.command.split()}
        words.update(name for step in self.steps for name in self._launchers(step))
        found = {
            name
            for name in self.diff.files
            if name in words or name_matches(name, _TEST_SETTINGS) or self.layout.holds_tests(name)
        }
        only_adds_modules = all(is_test_module(n) and n not in self.diff.old for n in found)
        # A new module can patch what the others test, but that is too rare to cost every run.
        return set() if only_adds_modules and not self.thorough else found

    def _launchers(self, step: Step) -> Iterator[str]:
        """Yield the files that a package's test scripts hand to an interpreter."""
        scripts = table_in(read_json(self.layout.root / step.folder / "package.json"), "scripts")
        for name, script in scripts.items():
            if name.startswith("test"):
                for file in _LAUNCHER.findall(str(script)):
                    yield posixpath.normpath(posixpath.join(step.folder, file))

    @cached_property
    def _has_new_code(self) -> bool:
        others = self.diff.files.keys() - self._test_side
        return any(self.layout.role(name) is not Role.PROSE for name in others)

    def _needs_base_run(self, crossed: Suite | None) -> bool:
        if self.present.tests.failed:
            return True
        # Rust keeps tests in the same files as the code, so they cannot be reverted separately.
        rust = self.diff.texts(name for name in self.diff.files if name.endswith(".rs"))
        if any(cases(before) for before, _ in rust.values()):
            return True
        if crossed is None:
            return bool(self._test_side)
        lacking = crossed.tests.passed - self.present.tests.passed
        return not crossed.is_green or bool(lacking) or crossed.passes > self.present.passes

    def _run(self, title: str, reverted: Collection[str]) -> Suite:
        self.announce(title)
        with copies.with_reverted(self.content, self.diff, reverted) as root:
            steps = discovery.plan(Content(self.layout.of_copy(root)))
            runner = Runner(
                self.layout,
                root,
                import_paths=copies.import_paths(self.diff, root),
                pytest_options=[f"--ignore={root / n}" for n in self._unaffected],
                # The copy links to the project's environment, which must stay as it is.
                env={"UV_NO_SYNC": "1", "npm_config_verify_deps_before_run": "false"},
            )
            tests = [replace(step, obstacle="") for step in steps if step.kind in COUNTED]
            return Suite([runner.run(step) for step in tests])

    @cached_property
    def _unaffected(self) -> list[str]:
        """The pytest modules that need no second run: unchanged, and without a failing test."""
        only_modules = all(map(is_test_module, self._test_side))
        if self.thorough or not (self.present.names_its_tests and only_modules):
            return []
        affected = {test.partition("::")[0] for test in self.present.tests.failed}
        ran = {test.partition("::")[0] for test in self.present.tests.passed}
        modules = sorted(filter(is_test_module, ran - affected - self._test_side))
        return modules if len(modules) <= MAX_IGNORED_MODULES else []

    def _lost_by_name(self, base: Suite, crossed: Suite) -> dict[str, str]:
        present = self.present.tests
        lost = {}
        for test in base.tests.passed - crossed.tests.passed:
            if not self._has_unstable_id(test, base, crossed):
                lost[test] = FAILS
        arrived = Counter(map(short_name, (present.passed - base.tests.passed).elements()))
        for test in sorted(base.tests.passed - present.passed):
            if test in lost or self._has_unstable_id(test, base, crossed):
                continue
            name = self._renamed.get(short_name(function_of(test)), "")
            parameters = test[len(function_of(test)) :]
            new_name = name + parameters if name else short_name(test)
            if arrived[new_name] > 0:
                arrived[new_name] -= 1
            else:
                lost[test] = GONE
        # A test that fails now is reported as a failure already.
        return {test: how for test, how in lost.items() if test not in present.failed}

    def _has_unstable_id(self, test: str, base: Suite, crossed: Suite) -> bool:
        """Return whether only a parameter's id differs between runs, as a random value would."""
        function = function_of(test)
        if function == test or test in crossed.tests.passed or test in crossed.tests.failed:
            return False
        before = base.by_function[function]
        return min(crossed.by_function[function], self.present.by_function[function]) >= before

    @cached_property
    def _renamed(self) -> dict[str, str]:
        """Map the old name of each test that was renamed, with the same body, to its new name."""
        old: dict[str, str] = {}
        new: dict[str, str] = {}
        for before, after in self.diff.texts(
            filter(self.layout.is_source, self.diff.files)
        ).values():
            old |= cases(before)
            new |= cases(after)
        by_body = {body: name for name, body in new.items() if name not in old}
        return {
            name: by_body[body] for name, body in old.items() if name not in new and body in by_body
        }

    def _lost_by_count(self, base: Suite, crossed: Suite) -> Iterator[tuple[str, str]]:
        """Compare the totals and the failures, for a runner that does not name passing tests."""
        newly_failing = crossed.tests.failed - base.tests.failed
        yield from ((test, FAILS) for test in newly_failing - self.present.tests.failed)
        if self.present.tests.failed - base.tests.failed or not base.outcomes:
            return
        if not newly_failing and base.is_green and not crossed.is_green:
            yield WHOLE_SUITE, FAILS
        elif self.present.passes < base.passes:
            yield WHOLE_SUITE, f"has {self.present.passes} passing tests, down from {base.passes}"
