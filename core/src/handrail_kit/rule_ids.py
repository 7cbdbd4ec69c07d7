"""The ids of findings that one plugin gives and another looks for in the audit log."""

__all__ = ["SECRET_EXPOSED"]

SECRET_EXPOSED = "secrets.exposed"
"""A tool's output held a credential that could not be masked, so the model saw it."""
