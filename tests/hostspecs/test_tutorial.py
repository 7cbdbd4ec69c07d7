"""The adapters in docs/tutorial-host.md pass the tests that the page gives for them."""

import re
import subprocess
import tomllib
from pathlib import Path

from support.installed import Environment

PAGE = Path(__file__).parents[2] / "docs/tutorial-host.md"


def test_the_tutorials_hosts_pass_their_own_tests(project, tmp_path):
    files = dict(re.findall(r"(?s)\n`([\w.]+)`\n\n```\w+\n(.*?)```", PAGE.read_text("utf-8")))
    entry_points = tomllib.loads(files["pyproject.toml"])["project"]["entry-points"]
    assert entry_points == {"handrail": {"acme": "handrail_acme"}}
    environment = Environment(project, tmp_path / "venv")
    environment.add_plugin("acme", files["handrail_acme.py"])
    environment.add_plugin("quill", files["handrail_quill.py"])
    tests = ["test_handrail_acme.py", "test_handrail_quill.py"]
    for name in tests:
        project.write(tmp_path / name, files[name])
    argv = [environment.python, "-m", "pytest", "-q", "--basetemp=scratch", *tests]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert "4 passed" in done.stdout, done.stdout
