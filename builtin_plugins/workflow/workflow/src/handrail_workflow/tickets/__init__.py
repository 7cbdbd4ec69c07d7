"""Tickets: their files, their phases, and the conditions for closing one."""
