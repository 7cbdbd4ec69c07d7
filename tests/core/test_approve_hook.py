from dataclasses import replace

from handrail import Verdict, hookimpl
from support.demo_gates import DemoGate


class Raiser:
    @hookimpl
    def handrail_amend(self, findings):
        return [(f, replace(f, verdict=Verdict.ASK)) for f in findings if f.rule == "raised"]


class Approver:
    def __init__(self):
        self.seen = []

    @hookimpl
    def handrail_approve(self, findings):
        self.seen += [(f.rule, f.verdict) for f in findings]
        if findings[0].rule == "crash":
            raise RuntimeError
        mild = {"verdict": Verdict.PASS} if findings[0].rule == "raised" else {"footer": "The end."}
        return [(f, replace(f, **mild)) for f in findings]


def test_approval_sees_amended_stops_but_no_final_ones(project):
    approver = Approver()
    project.use(DemoGate(), Raiser(), approver, only=[])
    assert project.shell("warn raised").verdict == "pass"
    assert project.shell("warn mild").verdict == "warn"
    assert project.shell("deny raised; final b").verdict == "deny"
    assert approver.seen == [("raised", "ask")]
    assert project.shell("ask crash").rules == ["crash"]
    reason = project.shell("deny a; deny b").reason
    assert reason.endswith("Do better.\nThe end.") and reason.count("The end.") == 1
