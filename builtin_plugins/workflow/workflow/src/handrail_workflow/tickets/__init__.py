"""Tickets: their files, their phases, and what it takes to close one."""
