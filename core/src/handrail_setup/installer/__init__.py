"""Puts hooks into hosts' files, takes them out again, and checks that they work."""
