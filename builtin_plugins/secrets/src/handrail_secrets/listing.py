"""The ids that this plugin's findings carry."""

from collections.abc import Iterator

from handrail import Context, RuleInfo, Verdict
from handrail_secrets.scanner import BUILT_IN, Scanner

_RULES = (
    RuleInfo("secrets.read", Verdict.DENY, "A secret file's content would reach the model."),
    RuleInfo(
        "secrets.copy", Verdict.DENY, "A secret file would be copied to where it is not protected."
    ),
    RuleInfo(
        "secrets.variable",
        Verdict.DENY,
        "A secret variable would be shown, sent or written to a file.",
    ),
    RuleInfo(
        "secrets.upload", Verdict.DENY, "A secret would be sent over the network or to a tool."
    ),
    RuleInfo("secrets.command", Verdict.DENY, "A command holds a credential."),
    RuleInfo(
        "secrets.write",
        Verdict.DENY,
        "A credential would be written into a file that git does not ignore.",
    ),
    RuleInfo(
        "secrets.commit", Verdict.DENY, "A commit would record a credential or a secret file."
    ),
    RuleInfo(
        "secrets.masked", Verdict.DENY, "A value would be replaced with the mask that stood for it."
    ),
    RuleInfo("secrets.suppression", Verdict.ASK, "A change would suppress findings."),
    RuleInfo("secrets.output", Verdict.WARN, "A tool's output holds a credential."),
    RuleInfo("secrets.config", Verdict.WARN, "The Gitleaks configuration cannot be read."),
)


def listed(context: Context) -> Iterator[RuleInfo]:
    kinds = BUILT_IN | {rule.id for rule in Scanner(context).rules}
    for kind in sorted(kinds):
        yield RuleInfo(f"secrets.{kind}", Verdict.DENY, "A scan finds a credential of this kind.")
    yield from _RULES
