"""Fills in the workflow. Its settings live in it, where a pull request cannot change them."""

from __future__ import annotations

import json
import re
from pathlib import Path

from handrail import HandrailError
from handrail_pr_review.jobs import Prerequisites
from handrail_pr_review.model import KEY_VARIABLES, Model

FILE = ".github/workflows/handrail-review.yml"
TRIGGER_FILE = ".github/workflows/handrail-review-trigger.yml"
ENVIRONMENT, SECRET = "handrail-review", "HANDRAIL_MODEL_KEY"
_PINNED = re.compile(r"git\+https://[\w.:/~-]+@[0-9a-f]{40}")
_INSTALL = """\
- uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: >-
          pip install --quiet "handrail @ $HANDRAIL_SOURCE"
          "handrail-pr-review @ $HANDRAIL_SOURCE#subdirectory=contrib/pr_review\""""


def render(source: str, needs: Prerequisites, model: Model) -> dict[str, str]:
    """The text of both workflow files, by their paths in the project."""
    if not _PINNED.fullmatch(source):
        message = "--source must be git+https://…@COMMIT, with a whole commit id and no password."
        raise HandrailError("usage", message, "The jobs run that code with the key and the token.")
    if bool(needs.check) == needs.no_checks:
        raise HandrailError(
            "usage", "Name the checks to wait for with --check, or give --no-checks."
        )
    given = {key: value for key, value in model._asdict().items() if value is not None}

    def quoted(value: object) -> str:
        """JSON within a YAML string. Without a `$`, no value can become an expression."""
        return json.dumps(json.dumps(value).replace("$", "\\u0024"))

    values = {
        "SOURCE": json.dumps(source),
        "CHECKS": quoted(needs._asdict()),
        "REVIEW": quoted(needs._asdict() | given),
        "KEY": KEY_VARIABLES[model.provider],
        "INSTALL": _INSTALL,
    }
    template = Path(__file__).with_suffix(".yml").read_text("utf-8")
    return {
        FILE: re.sub("__([A-Z]+)__", lambda found: values[found[1]], template),
        TRIGGER_FILE: Path(__file__).with_name("trigger.yml").read_text("utf-8"),
    }
