"""The ids of findings that one plugin gives and another looks for in the audit log."""

__all__ = ["FILES_LOST", "SECRET_EXPOSED"]

FILES_LOST = "checkpoints.lost"
"""A call destroyed a person's work. The finding names the command that restores it."""

SECRET_EXPOSED = "secrets.exposed"
"""A tool's output held a credential that could not be masked, so the model saw it."""
