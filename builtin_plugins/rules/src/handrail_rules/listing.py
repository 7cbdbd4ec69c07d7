"""The ids that this plugin's findings carry: those of the packs in force, and its own."""

from collections.abc import Iterator

from handrail import Context, RuleInfo, Verdict
from handrail_rules.book import rulebook

_RULES = (
    RuleInfo("rules.pack-edit", Verdict.DENY, "A change to a rule pack that is in force."),
    RuleInfo("rules.broken-pack", Verdict.DENY, "A pack cannot be read.", final=True),
    RuleInfo("rules.unchecked", Verdict.WARN, "A content rule could not be checked."),
    RuleInfo("rules.ran-after-retry", Verdict.WARN, "A `block-once` call ran on its second try."),
    RuleInfo("rules.skill", Verdict.WARN, "The user confirmed that skills are loaded."),
    RuleInfo("rules.override", Verdict.WARN, "The user lifted a session's locks."),
)


def listed(context: Context) -> Iterator[RuleInfo]:
    """The other actions, such as `block-once`, are denials."""
    plain = {verdict.value: verdict for verdict in Verdict}
    for name, entry in rulebook(context).by_id.items():
        yield RuleInfo(name, plain.get(entry.rule.verdict, Verdict.DENY), entry.rule.reason)
    yield from _RULES
