"""The settings in `handrail.toml`, where each plugin owns one section.

The machine-wide file is read first, then the user's file, then the project's file.
"""

from handrail._policy.files import (
    load_policy,
    managed_policy_file,
    project_policy_file,
    user_policy_file,
)
from handrail._policy.layers import Layer, Loosening
from handrail._policy.policy import Policy
from handrail._policy.sections import General, Level, Section, Tighter, describe_errors
from handrail._policy.trust import Trust
from handrail._workspace import POLICY_FILE

__all__ = [
    "POLICY_FILE",
    "General",
    "Layer",
    "Level",
    "Loosening",
    "Policy",
    "Section",
    "Tighter",
    "Trust",
    "describe_errors",
    "load_policy",
    "managed_policy_file",
    "project_policy_file",
    "user_policy_file",
]
