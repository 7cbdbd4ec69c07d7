"""The workflow's commands. They need only the project's files, so they work in a sandbox."""
