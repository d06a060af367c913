"""The review page's HTTP interface. It shows uncovered faces, so it trusts only its own page."""

import hmac
import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Annotated, Any, Literal

import msgspec
from flask import Blueprint, Flask, Response, abort, request, send_from_directory
from msgspec import Meta, Struct
from waitress.server import create_server

from anonymizer.core.stored import json_text
from anonymizer.errors import AnonymizerError
from anonymizer.plan.edits import Box, Count
from anonymizer.plan.storage import Choices
from anonymizer.review.actions import Action, ConflictError
from anonymizer.review.session import Session
from anonymizer.review.views import Views

STATIC = Path(__file__).with_name("static")
THREADS = 12  # Two tabs' worth of connections.
LARGEST_REQUEST_BYTES = 1 << 25  # Leaving a whole crowd visible is one request.
NEVER_SPOOL_BYTES = 1 << 30  # Waitress writes larger bodies to a temporary file.
HEADERS = {
    "Cache-Control": "no-store",  # Or the browser would keep faces on disk.
    "Content-Security-Policy": (
        "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Frames(Struct):
    px: Annotated[int, Meta(ge=16, le=8192)] = 1920
    count: Annotated[int, Meta(ge=1, le=32)] = 1
    covered: bool = True
    draft: bool = False


class _Follow(Struct):
    drawing: Count
    frame: Count
    steps: Annotated[list[Literal[-1, 1]], Meta(max_length=2)]


class _Portrait(Struct):
    """Two fields, because msgspec crashes on a union of a bounded number and a tuple."""

    frame: Count
    track: Count = 0
    box: Box | None = None


_Portraits = Annotated[list[_Portrait], Meta(max_length=64)]


@contextmanager
def serving(session: Session) -> Iterator[str]:
    """Serve the page on a free loopback port, and yield its secret address."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    token = secrets.token_urlsafe(24)
    server: Any = create_server(
        create_app(session, token),
        host="127.0.0.1",
        port=0,
        threads=THREADS,
        outbuf_overflow=NEVER_SPOOL_BYTES,
        max_request_body_size=LARGEST_REQUEST_BYTES,
    )
    Thread(target=server.run, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.effective_port}/{token}/"
    finally:
        session.stop()
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(server.close)  # Sockets must be closed on the server's thread.


def create_app(session: Session, token: str) -> Flask:
    """Everything is under `/token/`. A cookie would also be sent to other servers on this host."""
    app = Flask(__name__, static_folder=None)
    views = Views(session)

    @app.before_request
    def admit() -> None:
        hosts = [f"{name}:{request.environ['SERVER_PORT']}" for name in ("127.0.0.1", "localhost")]
        host = request.headers.get("Host")
        offered = request.path.split("/")[1]
        same_origin = request.headers.get("Origin") in (None, f"http://{host}")
        has_token = hmac.compare_digest(offered.encode(), token.encode())
        if not (host in hosts and same_origin and has_token):
            abort(403)
        where = request.view_args or {}
        if "file" in where and where["file"] not in session.jobs:
            abort(404)
        if "frame" in where and where["frame"] >= len(session.recording(where["file"])):
            abort(404)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(AnonymizerError)
    @app.errorhandler(ValueError)
    @app.errorhandler(msgspec.DecodeError)
    def refuse(error: Exception) -> tuple[Response, int]:
        return _json({"error": str(error)}), 409 if isinstance(error, ConflictError) else 400

    app.register_blueprint(_review_routes(session, views), url_prefix=f"/{token}")
    app.register_blueprint(_file_routes(session, views), url_prefix=f"/{token}/files/<int:file>")
    return app


def _review_routes(session: Session, views: Views) -> Blueprint:
    routes = Blueprint("review", __name__)

    @routes.get("/")
    @routes.get("/static/<name>")
    def page(name: str = "index.html") -> Response:
        # Windows takes types from the registry, which may call scripts plain text.
        kind = "text/javascript" if name.endswith(".js") else None
        return send_from_directory(STATIC, name, mimetype=kind)

    @routes.get("/status")
    def status() -> Response:
        return _json(views.status())

    @routes.get("/files")
    def names() -> Response:
        return _json(views.names())

    @routes.get("/progress")
    def progress() -> Response:
        return _json(views.progress())

    @routes.post("/choices")
    def choose() -> Response:
        before = session.plan.choices
        after = msgspec.convert(msgspec.to_builtins(before) | _body(dict[str, float]), Choices)
        session.plan.choose(after)
        return _json({"before": before, "after": after})

    @routes.post("/<any(render, 'stop-render', 'stop-following', finish):command>")
    def obey(command: str) -> Response:
        commands = {
            "render": session.outputs.start_render,
            "stop-render": session.outputs.stop_render,
            "stop-following": session.stop_following.set,
            "finish": session.finished.set,
        }
        commands[command]()
        return _json({})

    return routes


def _file_routes(session: Session, views: Views) -> Blueprint:
    routes = Blueprint("file", __name__)

    @routes.get("/facts")
    def facts(file: int) -> Response:
        return _json(views.facts(file))

    @routes.get("/review")
    def review(file: int) -> Response:
        return _json(views.review(file))

    @routes.get("/cards/<int:card>/offers")
    def offers(file: int, card: int) -> Response:
        return _json(views.offers(file, card))

    @routes.get("/frames/<int:frame>")
    def frames(file: int, frame: int) -> Response:
        asked = msgspec.convert(request.args.to_dict(), _Frames, strict=False)
        display = session.display(file, asked.px, covered=asked.covered)
        preview = session.viewer(file).preview
        if asked.draft:
            return _parcel(preview.draft(frame, display))
        return _parcel(preview.frames(frame, asked.count, display))

    @routes.post("/portraits")
    def portraits(file: int) -> Response:
        places = _body(_Portraits)
        jpeg_of = session.viewer(file).portraits.jpeg
        if any(place.frame >= len(session.recording(file)) for place in places):
            abort(404)
        return _parcel([(None, jpeg_of(p.frame, p.box or p.track)) for p in places])

    @routes.get("/poster")
    def poster(file: int) -> Response:
        return _parcel([(None, views.poster(file))])

    @routes.get("/sound/<int(max=1000000):chunk>")
    def sound(file: int, chunk: int) -> Response:
        return Response(views.sound(file, chunk), mimetype="application/octet-stream")

    @routes.get("/loudness/<int(max=1000000):chunk>")
    def loudness(file: int, chunk: int) -> Response:
        return Response(views.loudness(file, chunk), mimetype="application/octet-stream")

    @routes.post("/actions")
    def act(file: int) -> Response:
        return _json(session.act(file, _body(Action)))

    @routes.post("/follow")
    def follow(file: int) -> Response:
        asked = _body(_Follow)
        return _json(session.follow(file, asked.drawing, asked.frame, asked.steps))

    return routes


def _body(kind: Any) -> Any:
    return msgspec.json.decode(request.get_data(), type=kind)


def _json(value: object) -> Response:
    return Response(json_text(value), mimetype="application/json")


def _parcel(pictures: Sequence[tuple[object, bytes]]) -> Response:
    """The length of a JSON list of `[facts, length]`, that list, and then the JPEGs."""
    index = msgspec.json.encode([(facts, len(jpeg)) for facts, jpeg in pictures])
    body = b"".join([len(index).to_bytes(4), index, *(jpeg for _, jpeg in pictures)])
    return Response(body, mimetype="application/octet-stream")
