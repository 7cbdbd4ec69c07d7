"""Follows the RED, GREEN, REFACTOR cycle, and detects changes that weaken checks."""
