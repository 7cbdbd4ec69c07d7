"""Detects Gherkin feature files that nothing runs, and says how to set up a runner."""

from __future__ import annotations

from handrail_workflow.content import Content
from handrail_workflow.evidence.discovery import is_sample
from handrail_workflow.evidence.running import Outcome
from handrail_workflow.layout import Role, read
from handrail_workflow.settings import Verify

_RUN_BY_THE_TESTS = ("pytest_bdd", "godog", "cucumber", "playwright-bdd")
_SETUP = {
    "package.json": (
        "Run `npm install --save-dev @cucumber/cucumber`, and put the step definitions in "
        "`features/step_definitions/`"
    ),
    "go.mod": "Run `go get github.com/cucumber/godog`, and call its `TestSuite` from a test",
    "Cargo.toml": "Run `cargo add --dev cucumber`, and call its `World::run` from a test",
}
_PYTHON_SETUP = "Run `pip install behave`, and put the step definitions in `features/steps/`"


def missing_runner(content: Content, checks: list[Outcome]) -> list[Outcome]:
    """Return a failed check if the project has scenarios and none of `checks` ran them."""
    layout = content.layout
    features = [name for name in content.blobs if name.endswith(".feature") and not is_sample(name)]
    is_configured = layout.context.settings(Verify).scenarios is not None
    if not features or is_configured or any(check.kind == "scenarios" for check in checks):
        return []
    for name in content.blobs:
        is_test_code = layout.role(name) is Role.TEST and not name.endswith(".feature")
        if is_test_code and any(word in read(layout.root / name) for word in _RUN_BY_THE_TESTS):
            return []
    setup = next((text for name, text in _SETUP.items() if name in content.blobs), _PYTHON_SETUP)
    note = (
        f"nothing runs `{features[0]}`. {setup}. "
        "For another runner, or for none, set `scenarios` under `[verify]`"
    )
    return [Outcome("scenarios", "", ".", "failed", note=note)]
