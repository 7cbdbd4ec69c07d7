"""`handrail.toml`: the user's file under the project's, one section for each plugin."""

from handrail.settings._layers import load_policy, project_policy_file, user_policy_file
from handrail.settings._policy import Layer, Loosening, Policy, sections
from handrail.settings._sections import General, Level, Section, Tighter, describe_errors
from handrail.settings._trust import Trust

__all__ = [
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
    "project_policy_file",
    "sections",
    "user_policy_file",
]
