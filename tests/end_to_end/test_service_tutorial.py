"""The files of the service tutorial, and the plugin that uses a service, pass their own tests."""

import re
import sys

import pytest

from support.doc_examples import ROOT
from support.installed import Installation


@pytest.mark.parametrize(
    ("tutorial", "test", "count"),
    [
        ("tutorial-service.md", "test_top_stop.py", 2),
        ("plugin-tutorial.md", "test_long_files.py", 1),
    ],
)
def test_the_tutorials_tests_pass(project, tutorial, test, count):
    page = (ROOT / "docs" / tutorial).read_text("utf-8")
    for name, source in re.findall(r"^`(\w+\.py)`\n\n```python\n(.*?)```", page, re.M | re.S):
        project.write(name, source)
    done = Installation(project).run(
        sys.executable, "-m", "pytest", "-q", "--basetemp=../temp", test
    )
    assert f"{count} passed" in done.stdout, done.stdout
