"""The code and the facts that plugins share.

The kit ships with the core and registers nothing. Plugins import the kit, and the core does not.
"""
