"""The commands with which a person waives stops."""
