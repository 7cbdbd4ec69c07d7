"""Reads, validates and merges policy files. `handrail.settings` is the public face."""
