"""The console on uvicorn."""

import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI


def run(app: FastAPI, listener: socket.socket) -> None:
    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.office.driver.is_hurried = self.should_exit
            super().handle_exit(sig, frame)

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.office.driver.is_closing = True  # or open streams would hold it up
            await super().shutdown(sockets)

    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # No access log: the link that signs the owner in holds a token.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, server_header=False, timeout_graceful_shutdown=5
    )
    Server(config).run([listener])
