import socket

from handrail._engine.server import Engine

Engine(socket.socket(fileno=0)).serve()
