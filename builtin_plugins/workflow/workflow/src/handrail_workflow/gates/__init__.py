"""What the hooks do before a tool, after it, and at the end of a turn."""
