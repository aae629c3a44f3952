"""What several routes take."""

import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from pydantic import Field

from mien.errors import PhotoError
from mien.web.guard import MAX_UPLOAD_BYTES

Id = Annotated[int, Field(ge=1, lt=2**31)]
Ids = Annotated[list[Id], Field(min_length=1, max_length=100_000)]

UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "description": f"The photo's file itself, of {MAX_UPLOAD_BYTES // 2**20} MB at most.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


async def _window(
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 60,
) -> slice:
    return slice(offset, offset + limit)


async def _upload(request: Request) -> AsyncIterator[Path]:
    """The body, in a private file that lasts as long as the request."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the photo as the body, as `curl --data-binary @a.jpg` does")
    with tempfile.TemporaryDirectory(prefix="mien-") as folder:
        path = Path(folder, "upload")
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        try:
            yield path
        except PhotoError as error:
            raise PhotoError("the upload", error.cause) from None


Window = Annotated[slice, Depends(_window)]
Upload = Annotated[Path, Depends(_upload, scope="function")]
