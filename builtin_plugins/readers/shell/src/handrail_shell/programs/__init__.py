"""Readers: functions that record the effects of a program which its table entry cannot express.

An entry names its reader as `module:function`. The reader is called with the `Call`.
"""
