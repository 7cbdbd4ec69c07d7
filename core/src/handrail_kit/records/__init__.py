"""The dataclasses that services take and return, in one module for each service.

Every start of Handrail imports the services' protocols. The records are apart from them, because
defining all these classes would slow down each command.
"""
