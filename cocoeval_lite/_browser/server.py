"""Serve a session from a thread."""

from __future__ import annotations

import contextlib
import html
import importlib.util
import ipaddress
import secrets
import socket
import threading
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cocoeval_lite._base.errors import InputError, quote

if TYPE_CHECKING:
    from cocoeval_lite._browser.session import Session

LOOPBACK = "127.0.0.1"
MAX_PORT = 65535
POLL_SECONDS = 0.1
FRAME_HEIGHT = 760
_serving: dict[int, Browser] = {}  # By port.


def check_installed() -> None:
    if importlib.util.find_spec("flask") is None:
        raise InputError("Browsing needs Flask. Install the browse extra, or: pip install flask")


class Browser:
    """A page that is served at `url` until `close()`, the end of a `with` block, or Python's exit.

    A notebook shows it in the cell.
    """

    def __init__(self, session: Session, host: str, port: int) -> None:
        from werkzeug.serving import WSGIRequestHandler, make_server

        from cocoeval_lite._browser.app import make_app

        class Quiet(WSGIRequestHandler):
            def log(self, *_: object) -> None:
                """A line for each request would flood a notebook, and hold the token."""

        # A notebook's cell is run again, and often nothing holds the earlier page to close it.
        if isinstance(port, int) and port in _serving:
            _serving[port].close()
        token = secrets.token_urlsafe(18)
        with _listening(host, port) as listener:
            bound, self._port = listener.getsockname()[:2]
            self._is_local = ipaddress.ip_address(bound).is_loopback
            name = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else host
            self._names = {"localhost", name.lower()}
            app = make_app(session, token, self._is_our_host)
            self._server = make_server(
                bound, self._port, app, threaded=True, request_handler=Quiet, fd=listener.fileno()
            )
        self.url: str = f"http://{f'[{name}]' if ':' in name else name}:{self._port}/{token}/"
        serve = self._server.serve_forever
        self._thread = threading.Thread(target=serve, args=[POLL_SECONDS], daemon=True)
        self._thread.start()
        _serving[self._port] = self

    def _is_our_host(self, header: str) -> bool:
        """Another site can point its own name at this machine. Any port will do, for tunnels."""
        with contextlib.suppress(ValueError):
            name = urlsplit(f"//{header}").hostname or ""
            return (
                name in self._names or ipaddress.ip_address(name).is_loopback or not self._is_local
            )
        return False

    def wait(self) -> None:
        """Keep a script running until Ctrl-C, which raises `KeyboardInterrupt`."""
        while self._thread.is_alive():
            self._thread.join(POLL_SECONDS)  # Windows cannot interrupt an endless wait.

    def close(self) -> None:
        """Stop serving."""
        self._server.shutdown()
        self._thread.join()
        if _serving.get(self._port) is self:
            del _serving[self._port]

    def __enter__(self) -> Browser:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Browser at {self.url}>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<p><a href="{url}" target="_blank">Open in a tab</a></p><iframe src="{url}" '
            f'title="cocoeval-lite" style="width:100%;height:{FRAME_HEIGHT}px;border:0"></iframe>'
        )


def _listening(host: str, port: int) -> socket.socket:
    if not host or not isinstance(port, int) or not 0 <= port <= MAX_PORT:
        raise InputError(f"--host needs an address, and --port a number from 0 to {MAX_PORT}.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on port {port} of {quote(host)}: {cause}. Change --port or --host."
        ) from None
