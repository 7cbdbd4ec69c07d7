"""Starts the engine. The client passes a bound socket, or on Windows the address file's path."""

import os
import socket
import sys
from contextlib import suppress

from handrail._engine import wire
from handrail._engine.server import Engine
from handrail.engine import address_prefix

if sys.platform == "win32":
    port = wire.LoopbackPort()
    port.publish(sys.argv[1])
    engine = Engine(sys.argv[1])
    engine.listen(port.listener, port.receive)
else:
    listener = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    engine = Engine(listener.getsockname())
    engine.listen(listener, wire.receive)
    if mount := wire.first_mount():
        with suppress(OSError):  # Without a port, the bash client hands over to the Python client.
            port = wire.LoopbackPort()
            address_file = address_prefix(listener.getsockname()) + mount.split()[0]
            port.publish(address_file)
            engine.own(address_file)
            engine.listen(port.listener, port.receive)
engine.serve()
