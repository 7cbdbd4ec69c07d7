"""The `ContentMatcher` service, which runs the `semgrep` program offline."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from handrail import Context, HandrailError
from handrail_kit.records.content_matcher import ContentMatch
from handrail_semgrep import INSTALL, program

HOOK_SECONDS = 18
SECONDS_PER_FILE = 1
# An agent could write a `nosemgrep` comment as easily as the code that it excuses.
_OPTIONS = ("--json", "--quiet", "--metrics=off", "--disable-version-check", "--disable-nosem")
_EVERY_FILE = ("--no-git-ignore", "--max-target-bytes=0", "--no-rewrite-rule-ids")


def _scan(configs: Sequence[Path], folder: Path, context: Context) -> Any:
    if not (found := program(context)):
        raise HandrailError("semgrep_missing", "The program `semgrep` was not found.", INSTALL)
    # Naming each file makes Semgrep read it even in a folder that it skips, such as tests/.
    files = [f"./{f.relative_to(folder).as_posix()}" for f in folder.rglob("*") if f.is_file()]
    argv = [found, "scan", *_OPTIONS, *_EVERY_FILE, *(f"--config={c}" for c in configs), *files]
    seconds = HOOK_SECONDS + SECONDS_PER_FILE * (len(files) - 1)
    with TemporaryDirectory(prefix="handrail-") as home:
        env = {"PATH": f"{Path(found).parent}:/usr/bin:/bin", "HOME": home, "LANG": "C.UTF-8"}
        try:
            done = subprocess.run(
                argv, cwd=folder, env=env, input=b"", capture_output=True, timeout=seconds
            )
            report = json.loads(done.stdout)
        except subprocess.TimeoutExpired:
            raise HandrailError("semgrep_failed", f"Semgrep took over {seconds} seconds.") from None
        except (OSError, ValueError) as error:
            raise HandrailError("semgrep_failed", f"Semgrep gave no report: {error}.") from error
    if done.returncode:
        causes = (each.get("message") or each.get("long_msg", "") for each in report["errors"])
        message = f"Semgrep failed: {' '.join(' '.join(causes).split())[:300]}"
        raise HandrailError("semgrep_failed", message, "Check the rules with `semgrep --validate`.")
    return report["results"]


class Semgrep:
    def __init__(self, context: Context) -> None:
        self._context = context

    def match(self, rule_files: Sequence[Path], folder: Path) -> list[ContentMatch]:
        for file in rule_files:
            if not file.is_file():
                hint = "Hooks use no network, so save registry rules to a file."
                raise HandrailError("no_config", f"There is no Semgrep rule file {file}.", hint)
        return [
            ContentMatch(
                path=Path(result["path"]).as_posix(),
                line=result["start"]["line"],
                end_line=result["end"]["line"],
                rule=result["check_id"],
            )
            for result in _scan(rule_files, folder, self._context)
        ]
