"""Keeping out other sites, and other users of this machine."""

import re
import secrets

from starlette.datastructures import Headers, QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 64 * 2**20
MAX_JSON_BYTES = 4 * 2**20  # 100,000 ids take 1 MB. Parsed, JSON can take 30 times its size.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # Any port: an SSH tunnel has its own.
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; media-src blob:; base-uri 'none'; "
        b"form-action 'none'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),  # A forgotten face must not live on in the browser's cache.
]


class Guard:
    """Checks each request before any route sees it.

    The token is no cookie, since a browser sends those to every port, whoever listens there.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        received, (limit, too_large) = 0, _limit(Headers(scope=scope))

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope)
        answer = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        return await answer(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
            return 403, "mien answers only its own pages, at 127.0.0.1 or localhost"
        token = QueryParams(scope["query_string"]).get("token", "")
        token = token or headers.get("authorization", "").removeprefix("Bearer ")
        is_code = scope["path"].startswith("/static/")  # The same for everyone.
        if not (is_code or secrets.compare_digest(token.encode(errors="replace"), self._token)):
            return 401, "open the address that `mien serve` printed; its token is new at each start"
        limit, too_large = _limit(headers)
        return (413, too_large) if int(headers.get("content-length", 0)) > limit else None


def _limit(headers: Headers) -> tuple[int, str]:
    """The bytes that a body may have, and what to say of a larger one."""
    if "json" in headers.get("content-type", "").lower():
        limit, thing, way_out = MAX_JSON_BYTES, "JSON", "send it in parts"
    else:
        limit, thing, way_out = MAX_UPLOAD_BYTES, "an upload", "send a smaller copy"
    return limit, f"{thing} can have {limit // 2**20} MB at most; {way_out}"
