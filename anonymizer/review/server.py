"""The review page's HTTP interface. It shows uncovered faces, so it trusts only its own page."""

import hmac
import json
from pathlib import Path

import msgspec
from flask import Flask, Response, abort, request, send_from_directory

from anonymizer.errors import AnonymizerError
from anonymizer.review import views
from anonymizer.review.edits import Edit
from anonymizer.review.session import Session

STATIC = Path(__file__).with_name("static")
LARGEST_REQUEST_BYTES = 4096
HEADERS = {
    "Cache-Control": "no-store",  # Or the browser would keep faces on disk.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; "
        "base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(session: Session, token: str) -> Flask:
    """Everything is under `/token/`. A cookie would also be sent to other servers on this host."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST_BYTES
    file_root = f"/{token}/files/<int(max={len(session.files) - 1}):file>"

    @app.before_request
    def admit() -> None:
        hosts = [f"{name}:{request.environ['SERVER_PORT']}" for name in ("127.0.0.1", "localhost")]
        host, offered = request.headers.get("Host"), request.path.split("/")[1]
        same_origin = request.headers.get("Origin") in (None, f"http://{host}")
        if not (
            host in hosts and same_origin and hmac.compare_digest(offered.encode(), token.encode())
        ):
            abort(403)
        where = request.view_args or {}
        if "frame" in where and where["frame"] >= len(session.files[where["file"]][1].times_ms):
            abort(404)

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(AnonymizerError)
    @app.errorhandler(ValueError)
    @app.errorhandler(msgspec.DecodeError)
    def refuse(error: Exception) -> tuple[Response, int]:
        return _json({"error": str(error)}), 400

    @app.get(f"/{token}/")
    @app.get(f"/{token}/static/<name>")
    def page(name: str = "index.html") -> Response:
        # Windows takes types from the registry, which may call scripts plain text.
        kind = "text/javascript" if name.endswith(".js") else None
        return send_from_directory(STATIC, name, mimetype=kind)

    @app.get(f"/{token}/overview")
    def overview() -> Response:
        return _json(session.overview())

    @app.get(file_root)
    def details(file: int) -> Response:
        return _json(session.details(file))

    @app.get(f"{file_root}/edits")
    def corrections(file: int) -> Response:
        return _json(session.corrections(file))

    @app.get(f"{file_root}/doubts")
    def doubts(file: int) -> Response:
        return _json(session.doubts(file))

    @app.get(f"{file_root}/frames/<int:frame>/outlines")
    def outlines(file: int, frame: int) -> Response:
        faces, masks = session.masks(file, frame)
        return _json(views.outlines(session.files[file][1], faces, masks, session.plan.cost_ratio))

    @app.get(f"{file_root}/frames/<int:frame>/<any(before, after):view>")
    def picture(file: int, frame: int, view: str) -> Response:
        masks = session.masks(file, frame)[1] if view == "after" else []
        rgb = session.footage(file, "player").rgb(frame)
        return Response(views.frame_jpeg(rgb, masks, session.settings), mimetype="image/jpeg")

    @app.get(f"{file_root}/frames/<int:frame>/tracks/<int:track>")
    def thumbnail(file: int, frame: int, track: int) -> Response:
        faces, _ = session.masks(file, frame)
        if track not in faces.tracks:
            abort(404)
        rgb, mask = (
            session.footage(file, "thumbnails").rgb(frame),
            faces.masks[faces.tracks == track],
        )
        return Response(views.thumbnail_jpeg(rgb, mask[0]), mimetype="image/jpeg")

    @app.post(f"{file_root}/edits")
    def edit(file: int) -> Response:
        session.edit(file, msgspec.json.decode(request.get_data(), type=Edit))
        return _json({})

    @app.post(f"/{token}/undo")
    def undo() -> Response:
        return _json({"file": session.undo()})

    @app.post(f"/{token}/render")
    def render() -> Response:
        session.start_render()
        return _json({})

    @app.post(f"/{token}/finish")
    def finish() -> Response:
        session.finished.set()
        return _json({})

    return app


def _json(value: object) -> Response:
    return Response(json.dumps(msgspec.to_builtins(value)), mimetype="application/json")
