"""Every distribution carries the version of the changelog's newest release."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_distribution_has_the_newest_version_of_the_changelog():
    releases = re.findall(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert len(set(releases)) == len(releases)
    folders = ("core", "hostspecs", "builtin_plugins", "contrib")
    files = [file for folder in folders for file in (ROOT / folder).rglob("pyproject.toml")]
    versions = {tomllib.loads(file.read_text())["project"]["version"] for file in files}
    assert versions == {releases[0], f"{releases[0]}+source"}
