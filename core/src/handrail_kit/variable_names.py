"""What the name of a variable suggests about its value."""

import re

from handrail import lazy_pattern

__all__ = ["SECRET_NAME"]

SECRET_NAME = lazy_pattern(r"KEY|TOKEN|SECRET|PASS|CRED|AUTH|PRIVATE|COOKIE|DSN|_PWD|_PAT$", re.I)
"""Finds a name whose value may be a secret. Readers keep such values out of effects."""
