"""The web app, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from mien.errors import MienError, NotFound, cause_of
from mien.media.names import legible
from mien.web.desk import Desk
from mien.web.guard import Guard
from mien.web.routes import camera, jobs, people, photos

_STATIC = Path(__file__).with_name("static")


def make_app(library: Path, models: str | None, token: str, filters: list[str]) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Desk]]:
        desk = Desk(library, models, filters)
        try:
            yield {"desk": desk}
        finally:
            desk.close()

    app = FastAPI(
        title="mien",
        version=version("mien"),
        description="A failure has a `detail` that says what to do.",
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages would load scripts from the network.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for routes in (photos, people, jobs, camera):
        app.include_router(routes.router, prefix="/api")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_route(
        "/", lambda request: FileResponse(_STATIC / "index.html"), include_in_schema=False
    )
    for failure in (MienError, OSError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(failure, _explain)
    app.add_middleware(Guard, token=token)
    _describe_the_token(app)
    return app


async def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)
    status = 404 if isinstance(error, NotFound) else 400
    return JSONResponse({"detail": legible(cause_of(error))}, status)


def _describe_the_token(app: FastAPI) -> None:
    """FastAPI cannot know of it, since the guard comes before the routes."""
    plain = app.openapi

    def described() -> dict[str, object]:
        schema = plain()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}]}

    app.openapi = described  # type: ignore[method-assign]
