"""Live frames from the browser's camera."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, FiniteFloat

from mien.face import Face
from mien.media.photo import Photo
from mien.web.desk import AtDesk, Change
from mien.web.routes.parameters import UPLOAD_BODY, Id, Upload
from mien.web.routes.photos import Jpeg

router = APIRouter(tags=["camera"])


class Started(BaseModel):
    id: int
    filters: list[str]  # that may be asked for
    chosen: list[str]  # by `mien filter camera`


@router.post("/camera")
async def start_camera(desk: AtDesk) -> Started:
    """Starts to track a run of frames. Only the latest few runs are kept."""
    models = await desk.use(lambda library: library.models)
    run = await run_in_threadpool(desk.cameras.start, models)
    return Started(id=run, filters=desk.cameras.offered, chosen=desk.cameras.chosen)


@router.post("/camera/{run}", response_class=Jpeg, openapi_extra=UPLOAD_BODY)
async def frame(
    desk: AtDesk,
    run: Id,
    request: Request,
    time: FiniteFloat,
    filters: Annotated[tuple[str, ...], Query(alias="with", max_length=32)] = (),
) -> Jpeg:
    """Takes the JPEG frame at so many seconds, and gives it back filtered.

    The header `X-Seen` has JSON: the `faces` with their `track`, `box` and `name`, and `alerts`.
    """
    jpeg, seen = await run_in_threadpool(desk.cameras[run], await request.body(), time, filters)
    return Jpeg(jpeg, headers={"x-seen": json.dumps(seen)})


@router.post("/enroll", openapi_extra=UPLOAD_BODY)
async def enroll(
    desk: AtDesk,
    upload: Upload,
    name: str,
    box: Annotated[
        tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None, Query()
    ] = None,
) -> Change:
    """Adds the face in `box`, or else the main one, to a person. The picture itself is not kept."""
    face = Face.upright(box) if box else None
    return await desk.change(lambda library: library.enroll(name, Photo(upload), face).person)
