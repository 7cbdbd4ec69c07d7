"""The implementation of the `PolicyReport` service."""

from __future__ import annotations

from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from handrail import Context, with_texts
from handrail_kit.records.policy_report import LoosenedSetting, ProposalCheck, Setting
from handrail_policy.loosenings import all_loosenings
from handrail_policy.overrides import trial_end
from handrail_policy.proposal import Proposal
from handrail_policy.replay import Progress, replay
from handrail_policy.rule_ids import override_warnings
from handrail_policy.values import settings_in_force


class Report:
    def __init__(self, context: Context) -> None:
        self._context = context

    def settings(self) -> list[Setting]:
        redact = self._context.redact
        found = settings_in_force(self._context)
        return [replace(each, value=with_texts(each.value, redact)) for each in found]

    def loosenings(self) -> list[LoosenedSetting]:
        return all_loosenings(self._context)

    def trial_end(self) -> date | None:
        return trial_end(self._context)

    def check_proposal(
        self, file: Path, *, for_user: bool, since: datetime, progress: Progress | None = None
    ) -> ProposalCheck:
        proposal = Proposal.read(file, for_user, self._context)
        return check_proposal(proposal, since, self._context, progress)


def check_proposal(
    proposal: Proposal, since: datetime, context: Context, progress: Progress | None = None
) -> ProposalCheck:
    if problems := proposal.problems(context):
        return ProposalCheck(False, proposal.target, [context.redact(each) for each in problems])
    return ProposalCheck(
        valid=True,
        target=proposal.target,
        warnings=list(override_warnings(proposal.context(context))),
        changes=proposal.changes(context),
        ignored=[each.key for each in proposal.policy(context).loosenings if not each.grantable],
        replay=replay(proposal, since, context, progress),
    )
