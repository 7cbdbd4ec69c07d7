"""Finds and runs the project's checks, and writes the documents that record the results."""
