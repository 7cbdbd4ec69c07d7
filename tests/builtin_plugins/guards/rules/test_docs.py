import re
from pathlib import Path

PAGE = (Path(__file__).parents[4] / "docs/rule-packs.md").read_text()


def test_the_pages_rules_are_valid_and_their_examples_hold(project):
    blocks = [block for block in re.findall(r"(?s)```toml\n(.*?)```", PAGE) if "rule]]" in block]
    assert blocks
    for block in blocks:
        run = project.cli("rules", "verify", project.write("page.toml", block))
        assert run.exit_code == 0, run.stdout + run.stderr
