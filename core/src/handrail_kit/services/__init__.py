"""The protocols through which plugins use each other's data, one module for each service.

A plugin provides a service through the hook `handrail_services`. Another plugin gets it with
`context.service(Protocol)` or `context.require(Protocol)`. The dataclasses that the services return
are in `handrail_kit.records`.
"""
