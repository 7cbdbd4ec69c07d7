"""The rules of self-protection, with their messages."""

from collections.abc import Iterable
from typing import NamedTuple

from handrail import Finding, RuleInfo, Verdict

# All other rules are final denials. These are milder because a person may well want an agent to
# work on an older branch, or on Handrail itself.
_MILDER_VERDICTS = {
    "weaker-policy": Verdict.ASK,
    "source": Verdict.ASK,
    "policy-weakened": Verdict.WARN,
}
_MESSAGE_AND_ADVICE = {
    "policy": (
        "This would change Handrail's policy, which only a person may do.",
        "Draft the change in another file and try it with `handrail policy check FILE`. "
        "A person can then run `handrail policy apply FILE`.",
    ),
    "weaker-policy": (
        "This would put another version of the policy in place, which weakens these settings.",
        "That is for a person to confirm. Otherwise leave the policy where it is: stash only the "
        "paths that you changed, and read other commits with `git show`.",
    ),
    "policy-weakened": (
        "Git has brought in another version of the policy, which weakens these settings.",
        "Tell the user. `git log -p handrail.toml` shows who changed it, and why.",
    ),
    "state": (
        "This would change Handrail's own records: trust, approvals, the log or checkpoints.",
        "Leave them alone. `handrail log` and `handrail checkpoints` show them.",
    ),
    "checkpoints": (
        "This would read the checkpoint store, which may hold copies of secret files.",
        "Use `handrail checkpoints ID` for a diff, or `handrail undo` to restore.",
    ),
    "code": (
        "This would change or remove Handrail's installed code.",
        "Ask a person to do it in their own terminal.",
    ),
    "source": (
        "This would change source code that the running Handrail is installed from.",
        "Have a person confirm it, or turn this rule off while they develop Handrail.",
    ),
    "hooks": (
        "This could remove or switch off Handrail's hooks.",
        "Other settings in that file can be changed with an edit whose result is plain to see, "
        "such as your edit tool's. The hooks are for a person to change.",
    ),
    "unguarded-agent": (
        "This would run an agent without Handrail's hooks.",
        "Run it without that switch.",
    ),
    "people-only": (
        "This is a Handrail command for a person to run, not an agent.",
        "Tell the user why it is needed, so that they can run it in their own terminal.",
    ),
}


class Violation(NamedTuple):
    kind: str
    """The rule's id without `self.`."""
    subject: str
    """The file, command or setting concerned."""


def findings(violations: Iterable[Violation]) -> list[Finding]:
    """One finding for each rule, listing everything that it concerns."""
    subjects: dict[str, dict[str, None]] = {}
    for kind, subject in violations:
        subjects.setdefault(kind, {})[subject] = None
    return [_finding(kind, tuple(details)) for kind, details in subjects.items()]


def list_rules(_: object) -> list[RuleInfo]:
    rules = (_finding(kind, ()) for kind in _MESSAGE_AND_ADVICE)
    return [RuleInfo(rule.rule, rule.verdict, rule.message, rule.final) for rule in rules]


def _finding(kind: str, details: tuple[str, ...]) -> Finding:
    message, advice = _MESSAGE_AND_ADVICE[kind]
    verdict = _MILDER_VERDICTS.get(kind, Verdict.DENY)
    return Finding(f"self.{kind}", verdict, message, advice, details, final=verdict is Verdict.DENY)
