"""The adapter in docs/tutorial-host.md passes the tests that the page gives for it."""

import re
import subprocess
import tomllib
from pathlib import Path

from support.installed import Environment

PAGE = Path(__file__).parents[2] / "docs/tutorial-host.md"


def test_the_tutorials_host_passes_its_own_tests(project, tmp_path):
    files = dict(re.findall(r"(?s)\n`([\w.]+)`\n\n```\w+\n(.*?)```", PAGE.read_text("utf-8")))
    entry_points = tomllib.loads(files["pyproject.toml"])["project"]["entry-points"]
    assert entry_points == {"handrail": {"acme": "handrail_acme"}}
    environment = Environment(project, tmp_path / "venv")
    environment.add_plugin("acme", files["handrail_acme.py"])
    project.write(tmp_path / "test_acme.py", files["test_handrail_acme.py"])
    argv = [environment.python, "-m", "pytest", "-q", "--basetemp=scratch", "test_acme.py"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout
