"""The gates that run before a tool call, after it, and at the end of a turn."""
