"""The files of the service tutorial pass their own tests."""

import re
import sys

from support.doc_examples import ROOT
from support.installed import Installation


def test_the_tutorials_tests_pass(project):
    page = (ROOT / "docs/tutorial-service.md").read_text("utf-8")
    for name, source in re.findall(r"^`(\w+\.py)`\n\n```python\n(.*?)```", page, re.M | re.S):
        project.write(name, source)
    done = Installation(project).run(sys.executable, "-m", "pytest", "-q", "--basetemp=../temp")
    assert "2 passed" in done.stdout, done.stdout
