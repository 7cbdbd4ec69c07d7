"""This plugin's rule ids, and their verdicts."""

from collections.abc import Iterable, Iterator

from handrail import Context, Finding, RuleInfo, Verdict
from handrail_secrets.scanner import ALWAYS_DOUBTFUL, BUILT_IN, Scanner

_SUMMARIES = {
    "read": "A secret file's content would reach the model.",
    "copy": "A secret file would be copied to where it is not protected.",
    "variable": "A secret variable would be shown, sent or written to a file.",
    "upload": "A secret would be sent over the network or to a tool.",
    "command": "A command holds a credential.",
    "write": "A credential would be written into a file that git does not ignore.",
    "commit": "A commit would record a credential or a secret file.",
    "masked": "A value would be replaced with the mask that stood for it.",
    "suppression": "A change would suppress findings.",
    "output": "A tool's output holds a credential.",
    "exposed": "A credential in a tool's output could not be masked. This is only logged.",
    "config": "The Gitleaks configuration cannot be read.",
}
_MILDER = {
    "suppression": Verdict.ASK,
    "output": Verdict.WARN,
    "config": Verdict.WARN,
    "exposed": Verdict.PASS,
}


def finding(rule: str, message: str, advice: str, details: Iterable[str] = ()) -> Finding:
    verdict = _MILDER.get(rule, Verdict.DENY)
    return Finding(f"secrets.{rule}", verdict, message, advice, tuple(details))


def listed(context: Context) -> Iterator[RuleInfo]:
    kinds = sorted(BUILT_IN | {rule.id for rule in Scanner(context).rules})
    in_scans = dict.fromkeys(kinds, "A scan finds a credential of this kind.")
    verdicts = _MILDER | dict.fromkeys(ALWAYS_DOUBTFUL, Verdict.WARN)
    for rule, summary in (in_scans | _SUMMARIES).items():
        yield RuleInfo(f"secrets.{rule}", verdicts.get(rule, Verdict.DENY), summary)
