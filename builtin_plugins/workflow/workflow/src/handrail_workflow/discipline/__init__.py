"""RED, GREEN, REFACTOR, and changes that weaken checks."""
