"""Readers for what a table alone cannot say. A table names one as `module:function`."""
