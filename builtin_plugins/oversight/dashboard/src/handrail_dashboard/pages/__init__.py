"""The pages. Everything that they show comes from other plugins' services."""
