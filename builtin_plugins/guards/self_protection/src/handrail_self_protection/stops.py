"""What each stop says."""

from collections.abc import Iterable

from handrail import Finding, RuleInfo, Verdict

# A person may well want an agent to work on an older branch, or on Handrail itself.
_SOFT = {"weaker-policy": Verdict.ASK, "source": Verdict.ASK, "policy-weakened": Verdict.WARN}
_WORDS = {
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


def findings(reached: Iterable[tuple[str, str]]) -> list[Finding]:
    """One finding for each kind of stop, from pairs of a kind and the thing concerned."""
    details: dict[str, dict[str, None]] = {}
    for kind, detail in reached:
        details.setdefault(kind, {})[detail] = None
    return [
        Finding(f"self.{kind}", _verdict(kind), *_WORDS[kind], tuple(things), kind not in _SOFT)
        for kind, things in details.items()
    ]


def listed(_: object) -> list[RuleInfo]:
    return [
        RuleInfo(f"self.{kind}", _verdict(kind), message, kind not in _SOFT)
        for kind, (message, _) in _WORDS.items()
    ]


def _verdict(kind: str) -> Verdict:
    return _SOFT.get(kind, Verdict.DENY)
