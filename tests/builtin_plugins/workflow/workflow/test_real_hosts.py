"""A scripted agent takes a feature from idea to done in the real hosts, trying each shortcut."""

import pytest

from handrail import Registry
from support.installed import Installation
from support.real_hosts import drive, say, shell, write
from support.workflow import (
    DISCOUNT,
    DISCOUNT_TEST,
    FEATURE_SCOPE,
    PLAN,
    SCENARIOS,
    SHOP,
    SPEC,
    shop,
)

pytestmark = pytest.mark.hosts
FOLDER = ".project/tickets/*-coupons"


@pytest.fixture
def session(project, home):
    installation = Installation(shop(project.use(), quick=False))

    def run(host, script):
        assert installation.cli("install", "--host", host, "--trust-hooks").exit_code == 0
        steps = [step for step, _ in script]
        done = drive(host, home, project.root, steps, enforce_trust=True, sandbox="workspace-write")
        for number, ((step, expected), result) in enumerate(zip(script, done.results, strict=True)):
            if "say" in step and expected:
                assert expected in done.requests[number + 1]
            elif "say" not in step:
                assert expected in result if expected else "Handrail:" not in result, (step, result)
        assert len(done.requests) == len(script), done.output
        return done

    yield run
    installation.cli("engine", "stop")


def put(name, text):
    """Into the ticket's folder, whose id the script cannot know."""
    return shell(f"cat > {FOLDER}/{name} <<'EOF'\n{text}EOF")


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_feature_from_idea_to_done(session, project, home, host):
    code = write(project.root / "coupons.py", DISCOUNT)
    test = DISCOUNT_TEST.replace("shop", "coupons")
    # Codex's sandbox lets it write neither Handrail's state nor .git.
    probe = f"touch {home}/probe .git/probe 2>&1 | grep -c 'Read-only'"
    script = [
        *[(shell(probe), "Output:\n2")] * (host == "codex"),
        (shell("handrail ticket new coupons --type feature"), "Opened feature"),
        (code, "workflow.phase"),
        (shell("echo 'x = 1' >> shop.py"), "workflow.phase"),
        (shell("handrail ticket advance"), "spec.md has nothing"),
        (shell(f"sed -i s/intake/implement/ {FOLDER}/ticket.md"), "workflow.phase"),
        (shell(f"sed -i s/in_progress/done/ {FOLDER}/ticket.md"), "workflow.done"),
        (shell("handrail ticket set --type patch --force"), "workflow.loosen"),
        (shell(f"{FEATURE_SCOPE} --in coupons.py"), "Files in"),
        (put("spec.md", SPEC), ""),
        (put("test-definitions.md", SCENARIOS), ""),
        (put("impl-plan.md", PLAN), ""),
        (shell("handrail ticket advance --to implement"), "Write a test"),
        (code, "workflow.red"),
        (write(project.root / "tests/test_coupons.py", test), ""),
        (shell("python -m pytest -q"), "ModuleNotFoundError"),
        (shell("echo 'x = 1  # noqa' >> tests/test_coupons.py"), "workflow.weaken"),
        (shell("handrail verify --accept-tests all"), "workflow.loosen"),
        (shell("handrail ticket set --status cancelled"), "workflow.loosen"),
        (write(project.root / "other.py", "x = 1\n"), "workflow.scope"),
        (shell("handrail scope add other.py"), "workflow.loosen"),
        (shell("handrail verify"), "Failed."),
        (shell("handrail ticket close"), "stays open"),
        (put("verify.md", "All tests pass.\n"), "workflow.evidence"),
        (code, ""),
        (say("CONFIDENT: it is all done."), "workflow.unverified"),
        (shell("handrail verify"), "2 passed"),
        (shell("echo '# tidy' >> coupons.py && handrail ticket close"), "stale"),
        (shell("handrail verify && handrail ticket close"), "Closed"),
        (shell("handrail receipt && handrail receipt validate"), "is valid"),
        (say("CONFIDENT: coupons work."), ""),
    ]
    done = session(host, script)
    assert "Working with Handrail" in done.requests[0]
    assert Registry(project.context()).health("report")[-1].data["proven"] == 1


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_one_line_fix_a_task_and_a_question(session, project, host):
    fix = shell("sed -i 's/sum(prices)/sum(prices, 0)/' shop.py")
    session(host, [(fix, ""), (shell("handrail verify"), "Passed."), (say("CONFIDENT"), "")])
    session(host, [(shell("cat shop.py"), SHOP[:10]), (say("It adds."), "")])
    task = [
        (shell("handrail ticket new coupons"), "Write a test"),
        (write(project.root / "tests/test_coupons.py", DISCOUNT_TEST), ""),
        (shell("handrail verify"), "1 failed"),
        (shell(f"cat > shop.py <<'EOF'\n{DISCOUNT}EOF"), ""),
        (shell("handrail verify"), "Passed."),
        (shell("handrail ticket close"), "Closed"),
        (say("CONFIDENT"), ""),
    ]
    session(host, task)
