"""The routes. Each lies under the token, so the page's relative links carry that along."""

from __future__ import annotations

import hmac
from collections.abc import Callable

from flask import Flask, Response, abort, request

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._browser import downloads
from cocoeval_lite._browser.address import Address
from cocoeval_lite._browser.listing import Listing
from cocoeval_lite._browser.marks import MARKS
from cocoeval_lite._browser.pages import page
from cocoeval_lite._browser.pictures import Window
from cocoeval_lite._browser.session import Session
from cocoeval_lite._views.pages.page import render

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; connect-src 'self'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
PICTURE_SECONDS = 600
SMALLEST_PART = 1e-9


def make_app(session: Session, token: str, is_our_host: Callable[[str], bool]) -> Flask:
    app, root = Flask(__name__, static_folder=None), f"/{token}/"

    @app.before_request
    def admit() -> None:
        if not is_our_host(request.headers.get("Host", "")):
            abort(403, "This server goes by another name. Use the address that browse printed.")
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "The address lacks the token. Use the whole of what browse printed.")

    @app.after_request
    def secure(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> Response:
        return _text(render("browse/refusal.html", message=str(error), root=root), status=400)

    @app.get(root)
    def show() -> Response:
        return _text(page(session, _address()))

    @app.get(f"{root}picture/<int:image>")
    def picture(image: int) -> Response:
        part = request.args.get("part", Window(0, 0, 1, 1), _part)
        side = max(request.args.get("side", 480, int), 1)
        if image >= len(session.image_names) or not (
            jpeg := session.pictures.jpeg(image, part, side)
        ):
            abort(404)
        headers = {"Cache-Control": f"private, max-age={PICTURE_SECONDS}"}
        return Response(jpeg, mimetype="image/jpeg", headers=headers)

    @app.put(f"{root}mark/<int:model>/<int:case>")
    def mark(model: int, case: int) -> Response:
        given = request.get_data(as_text=True)
        known = model < len(session.models) and case < len(session.models[model].outcome)
        if not known or given not in ("", *MARKS):
            abort(400)
        try:
            session.marks.set(model, case, given)
        except OSError as error:
            return _text(f"Cannot write {error.filename}: {error.strerror}.", "text/plain", 500)
        except InputError as error:
            return _text(str(error), "text/plain", 409)
        return Response(status=204)

    @app.get(f"{root}<any(list, marks):name>.<any(csv, json):suffix>")
    def download(name: str, suffix: str) -> Response:
        address = _address()
        choose = downloads.listed if name == "list" else downloads.marked
        batches = choose(Listing(session, address))
        if suffix == "csv":
            response = _text(downloads.as_csv(session, batches), "text/csv")
        else:
            text = downloads.as_coco(session, batches, address.text("labels") == "all")
            response = _text(text, "application/json")
        response.headers.set("Content-Disposition", "attachment", filename=f"{name}.{suffix}")
        return response

    return app


def _address() -> Address:
    return Address(request.args.items(multi=True))


def _text(text: str, mimetype: str = "text/html", status: int = 200) -> Response:
    return Response(text.encode("utf-8", "backslashreplace"), status, mimetype=mimetype)


def _part(text: str) -> Window:
    x, y, width, height = map(float, text.split(","))
    if not (0 <= x < 1 and 0 <= y < 1 and width > SMALLEST_PART < height and width + height <= 2):
        abort(400)
    return Window(x, y, width, height)
