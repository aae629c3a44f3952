"""Listening on the loopback address."""

import secrets
import socket
from pathlib import Path

import uvicorn

from mien.errors import MienError
from mien.web.app import make_app

USUAL_PORT = 6436  # "mien" on a phone's keys


class Server:
    """It takes connections from the moment that it is made, and answers them once it runs."""

    def __init__(
        self, library: Path, models: str | None, port: int | None, camera_with: list[str] | None
    ) -> None:
        self._socket, token = _listening(port), secrets.token_urlsafe(24)
        self._app = make_app(library, models, token, camera_with or [])
        self.address = f"http://127.0.0.1:{self._socket.getsockname()[1]}/?token={token}"
        if camera_with is not None:
            self.address += "#/camera"

    def run(self) -> None:
        """Serves until Ctrl-C. There is no access log, since addresses hold the token."""
        config = uvicorn.Config(
            self._app,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        uvicorn.Server(config).run([self._socket])


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise MienError(f"port {port}: {cause}; choose another with --port") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
