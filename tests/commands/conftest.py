import contextlib
from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def no_server(monkeypatch):
    """Tests here run every command, and `browse` would serve until it is interrupted."""
    browser = SimpleNamespace(url="", _is_local=True, _port=0, wait=lambda: None)
    stand_in = contextlib.nullcontext(browser)
    monkeypatch.setattr("cocoeval_lite._cli.browse.Browser", lambda *_: stand_in)
