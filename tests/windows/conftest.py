"""These tests need Windows Python. `tox -e windows` runs them under Wine."""

import os

collect_ignore_glob = [] if os.name == "nt" else ["test_*.py"]
collect_ignore = ["git_relay"]
