"""The library's photos, always by id, and questions about an uploaded one."""

import base64
import io
from contextlib import closing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from PIL import Image
from pydantic import BaseModel

from mien.errors import NotFound
from mien.geometry import Box
from mien.media.decoding import PhotoFile
from mien.media.photo import Photo
from mien.people import pictures
from mien.people.database import Database
from mien.people.gallery import Card, Hit, Page, Picture
from mien.people.reading import PhotoResult
from mien.vision import pipeline
from mien.web.desk import AtDesk
from mien.web.routes.parameters import UPLOAD_BODY, Id, Upload, Window

router = APIRouter(tags=["photos"])
_FOUND: dict[str, Any] = {"openapi_extra": UPLOAD_BODY, "response_model_exclude_unset": True}


class Jpeg(Response):
    media_type = "image/jpeg"


class FoundFace(BaseModel):
    box: Box
    score: float
    keypoints: list[tuple[float, float]]
    pose: dict[str, float] | None = None
    person: int | None = None
    name: str | None = None
    confirmed: bool = False


class Found(BaseModel):
    """As the commands print it with --json, without the path."""

    width: int
    height: int
    faces: list[FoundFace]


class Alike(BaseModel):
    people: list[Card]  # whom the photo seems to show
    photos: Page[Hit]


@router.get("/photos")
async def photos(
    desk: AtDesk, window: Window, person: Annotated[tuple[Id, ...], Query(max_length=100)] = ()
) -> Page[Hit]:
    """The photos that show all of the given people together, the latest added first."""
    return await desk.read(lambda gallery: gallery.photos_of(person, window))


@router.get("/photos/{photo}")
async def photo(desk: AtDesk, photo: Id) -> Picture:
    """A photo's files, size and faces."""
    return await desk.read(lambda gallery: gallery.photo(photo))


@router.get("/photos/{photo}/image", response_class=Jpeg)
def image(desk: AtDesk, photo: Id, size: Annotated[int, Query(ge=16, le=8192)] = 1600) -> Jpeg:
    """A photo, upright and without its metadata. Its longer side is `size` at most."""
    with closing(Database(desk.path)) as db:
        opened = Photo(pictures.file_of(db, photo))
    jpeg = io.BytesIO()
    Image.fromarray(opened.resized(min(size / max(opened.size), 1))).save(jpeg, "JPEG", quality=88)
    return Jpeg(jpeg.getvalue())


@router.get("/faces/{face}/image", response_class=Jpeg)
async def thumbnail(desk: AtDesk, face: Id) -> Jpeg:
    """A face, upright, at 144 px."""
    if not (found := pictures.thumbnails(desk.thumbnails, [face])):
        raise NotFound(f"there is no face {face}")
    return Jpeg(found[face])


@router.get("/faces/images")
async def thumbnails(
    desk: AtDesk, faces: Annotated[list[Id], Query(alias="id", max_length=100)]
) -> dict[int, str]:
    """Several faces' JPEGs in base64, by id. Faces that are gone are left out."""
    found = pictures.thumbnails(desk.thumbnails, faces)
    return {face: base64.b64encode(jpeg).decode() for face, jpeg in found.items()}


@router.post("/detect", **_FOUND)
async def detect(desk: AtDesk, upload: Upload, keypoints: Literal["5", "15", "68"] = "5") -> Found:
    """The faces in an uploaded photo. Nothing is stored."""
    models, threshold = await desk.use(lambda library: (library.models, library.threshold))
    opened = Photo(upload)
    faces = await run_in_threadpool(
        pipeline.detect, opened, keypoints=keypoints, models=models, threshold=threshold
    )
    return Found(**PhotoResult("", opened.size, faces).record(people=False))


@router.post("/identify", **_FOUND)
async def identify(desk: AtDesk, upload: Upload) -> Found:
    """The faces in an uploaded photo, with their names where known. Nothing is stored."""
    faces = await desk.use(lambda library: library.identify(upload))
    return Found(**PhotoResult("", PhotoFile(upload).size, faces).record())


@router.post("/search", openapi_extra=UPLOAD_BODY)
async def search(desk: AtDesk, upload: Upload, window: Window) -> Alike:
    """The photos that show an uploaded photo's main face or, if it has none, any of its faces."""
    faces = await desk.use(lambda library: library.faces_like(upload))
    return await desk.read(
        lambda gallery: Alike(
            people=gallery.people_among(faces), photos=gallery.photos_with(faces, window)
        )
    )
