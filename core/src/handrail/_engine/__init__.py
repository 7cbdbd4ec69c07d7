"""The resident engine: a process that keeps the plugins loaded behind a private socket."""
