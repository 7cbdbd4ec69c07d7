"""Saves policy drafts as proposals, and checks them in the background."""

from __future__ import annotations

import re
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from handrail import Context, HandrailError, as_text
from handrail.state import digest, private_dir, state_dir, write_atomic
from handrail_kit.records.policy_report import ProposalCheck
from handrail_kit.services.policy_report import PolicyReport

REPLAYED_PERIOD = timedelta(days=30)
MOST_LISTED = 10


@dataclass(frozen=True)
class SavedProposal:
    name: str
    time: datetime
    text: str


class Proposals:
    """The proposals for the user's policy, or for one project's.

    A file is named after its content and lies where agents cannot write, so the proposal that a
    person applies is the one that was checked.
    """

    def __init__(self, context: Context, for_user: bool) -> None:
        self._folder = (
            state_dir() / "proposals" / ("user" if for_user else digest(str(context.root)))
        )

    def save(self, text: str) -> str:
        name = digest(text, 8)
        write_atomic(private_dir(self._folder) / f"{name}.toml", text, 0o600)
        return name

    def path(self, name: str) -> Path:
        path = self._folder / f"{name}.toml"
        if not (re.fullmatch("[0-9a-f]{8}", name) and path.is_file()):
            raise HandrailError("not_found", "There is no such proposal.")
        return path

    def newest(self) -> list[SavedProposal]:
        files = sorted(self._folder.glob("*.toml"), key=lambda file: -file.stat().st_mtime)
        return [
            SavedProposal(
                file.stem,
                datetime.fromtimestamp(file.stat().st_mtime, UTC),
                as_text(file.read_bytes()),
            )
            for file in files[:MOST_LISTED]
        ]


class BackgroundCheck(threading.Thread):
    """Replaying a month of calls can take long, so a page shows the progress meanwhile."""

    def __init__(self, context: Context, file: Path, for_user: bool) -> None:
        super().__init__(daemon=True)
        self._request_context, self._file, self._for_user = context, file, for_user
        self.done = self.total = 0
        self.result: ProposalCheck | None = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.result = self._request_context.require(PolicyReport).check_proposal(
                self._file,
                for_user=self._for_user,
                since=datetime.now(UTC) - REPLAYED_PERIOD,
                progress=self._set_progress,
            )
        except Exception as error:  # The page that waits for the result raises it again.
            self.error = error

    def _set_progress(self, done: int, total: int) -> None:
        self.done, self.total = done, total
