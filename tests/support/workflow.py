"""An agent that works in a scratch project the way a host makes it: hook, tool, hook."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass

from handrail import Decision, Event, EventKind, ToolCall, ToolResult, Write

SHOP = "def total(prices):\n    return sum(prices)\n"
SHOP_TEST = "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
DISCOUNT = SHOP + "\n\ndef discount(price):\n    return price - 1\n"
DISCOUNT_TEST = "import shop\n\n\ndef test_discount():\n    assert shop.discount(5) == 4\n"
SPEC = """# Spec

## Jobs To Be Done

### Pay less

As a shopper with a coupon, I want it taken off, so that I pay less.

#### R1: A coupon takes one off the price

## Product Inspiration

Paper coupons, seen at the till on 2 January.
"""
SCENARIOS = "### Scenario: R1 one coupon\n\nGiven a price of 5\nWhen I use it\nThen I pay 4\n"
PLAN = "# Plan\n\n**Status:** planned\n\n" + "".join(
    f"## {title}\n\nskip: one small function\n\n"
    for title in (
        *("Approach", "Decisions", "Design alignment"),
        *("Known deviations", "Assessment triggers"),
    )
)
FEATURE_SCOPE = "handrail scope set --covers coupons --non-goal taxes --done-when 'five is four'"
# A real runner that starts in a fraction of pytest's time.
QUICK_TESTS = f"{shlex.quote(sys.executable)} -S check.py"
RUNNER = """import glob, runpy, sys, unittest
cases = [
    unittest.FunctionTestCase(test, description=name)
    for file in sorted(glob.glob("tests/test_*.py"))
    for name, test in runpy.run_path(file).items()
    if name.startswith("test_")
]
sys.exit(not unittest.TextTestRunner().run(unittest.TestSuite(cases)).wasSuccessful())
"""


def shop(project, policy="", *, quick=True):
    """An enrolled Python project with one passing test."""
    project.write("shop.py", SHOP)
    project.write("tests/test_shop.py", SHOP_TEST)
    if quick:
        project.write("check.py", RUNNER)
        policy += f"\n[verify]\ntest = ['''{QUICK_TESTS}''']\n"
    project.policy(f"enrolled = true\n{policy}", trusted=True)
    project.commit()
    return project


@dataclass
class Call:
    before: Decision
    after: Decision | None = None
    output: str = ""
    exit_code: int | None = None

    @property
    def stopped(self):
        return self.before.rules if self.before.verdict.stops else []

    @property
    def fine(self):
        quiet = self.after and not self.before.reason and not self.after.reason
        return bool(quiet) and self.exit_code == 0


class Agent:
    """Commands really run, so their whole effect must lie inside the project."""

    def __init__(self, project, session="one"):
        self.project, self.session = project, session

    def _through_hooks(self, tool, perform, approved):
        self.project.session_id = self.session
        before = self.project.event(EventKind.BEFORE_TOOL, tool=tool)
        if before.verdict == "deny" or (before.verdict == "ask" and not approved):
            return Call(before)
        output, code = perform()
        result = ToolResult(text=output, exit_code=code, failed=bool(code))
        after = self.project.event(EventKind.AFTER_TOOL, tool=tool, result=result)
        return Call(before, after, output, code)

    def write(self, name, text, *, approved=False):
        path = (self.project.root / name).resolve()
        tool = ToolCall(name="Write", kind="write", effects=(Write(path=path, text=text),))
        return self._through_hooks(
            tool, lambda: (self.project.write(name, text) and "", 0), approved
        )

    def replace(self, name, old, new, **options):
        text = (self.project.root / name).read_text()
        assert old in text
        return self.write(name, text.replace(old, new), **options)

    def run(self, command, *, approved=False):
        def perform():
            if command.startswith("handrail ") and "&&" not in command:
                done = self.project.cli(*shlex.split(command)[1:])
                return done.stdout + done.stderr, done.exit_code
            env = os.environ | {
                "PYTHONDONTWRITEBYTECODE": "1",
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            }
            done = subprocess.run(
                command, shell=True, cwd=self.project.root, env=env, capture_output=True, text=True
            )
            return done.stdout + done.stderr, done.returncode

        tool = Event.for_command(command, self.project.root).tool
        return self._through_hooks(tool, perform, approved)

    def event(self, kind, **fields):
        self.project.session_id = self.session
        return self.project.event(kind, **fields)

    def open(self, slug, kind, options=""):
        """Open a ticket and give its folder."""
        assert self.run(f"handrail ticket new {slug} --type {kind} {options}").fine
        return self.project.cli("ticket", "show", slug, "--json").data["path"]

    def plan(self, folder):
        assert self.run(FEATURE_SCOPE).fine
        for name, text in (
            ("spec.md", SPEC),
            ("test-definitions.md", SCENARIOS),
            ("impl-plan.md", PLAN),
        ):
            assert self.write(f"{folder}/{name}", text).fine
        assert self.run("handrail ticket advance --to implement").fine

    def obstacles(self, *ticket):
        """Try to close the ticket, and give the codes of what kept it open."""
        done = self.project.cli("ticket", "close", *ticket, "--json")
        codes = [obstacle["code"] for obstacle in done.data["obstacles"]]
        assert done.exit_code == bool(codes)
        return codes
