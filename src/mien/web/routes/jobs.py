"""Bringing folders in, and writing the library out."""

import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import BaseModel

from mien.errors import MienError
from mien.media.folders import subfolders
from mien.media.names import legible
from mien.people.folders import check_folder
from mien.web.desk import AtDesk
from mien.web.jobs import Job

router = APIRouter(tags=["scans and exports"])


class Csv(Response):
    media_type = "text/csv"


class Folder(BaseModel):
    path: str
    parent: str | None
    folders: dict[str, str]  # paths by name


@router.get("/folders")
def folders(path: str = "~") -> Folder:
    """The folders in a folder, to choose from."""
    folder = _existing(path)
    inside = {each.name: str(each) for each in subfolders(folder) if legible(each) == str(each)}
    parent = None if folder.parent == folder else str(folder.parent)
    return Folder(path=str(folder), parent=parent, folders=inside)


@router.post("/scan", status_code=202)
async def scan(desk: AtDesk, path: Annotated[str, Body(embed=True)]) -> Job:
    """Starts `mien sort` on a folder."""
    return desk.jobs.scan(_existing(path))


@router.post("/export/folders", status_code=202)
async def export_folders(
    desk: AtDesk, path: Annotated[str, Body()], copies: Annotated[bool, Body()] = False
) -> Job:
    """Starts to make a folder for each person, of links or of copies."""
    check_folder(folder := _typed(path))
    return desk.jobs.export_folders(folder, copies)


@router.post("/export/xmp", status_code=202)
async def export_xmp(desk: AtDesk, guesses: Annotated[bool, Body(embed=True)] = False) -> Job:
    """Starts to write the confirmed names, and on request the guesses, to XMP sidecars."""
    return desk.jobs.export_xmp(guesses)


@router.get("/export/csv", response_class=Csv)
async def export_csv(desk: AtDesk) -> Csv:
    """A row for each face in each file."""
    with tempfile.TemporaryDirectory(prefix="mien-") as folder:
        path = Path(folder, "faces.csv")
        await desk.use(lambda library: library.export_csv(path))
        return Csv(
            path.read_bytes(), headers={"content-disposition": "attachment; filename=faces.csv"}
        )


@router.get("/job")
async def job(desk: AtDesk) -> Job | None:
    """The running scan or export, or else the latest."""
    return desk.jobs.latest


@router.delete("/job", status_code=204)
async def cancel(desk: AtDesk) -> None:
    """Stops the running job. What it has done is kept."""
    desk.jobs.cancel()


def _typed(text: str) -> Path:
    """A path as people paste it: perhaps with blanks, quotes or a tilde."""
    path = Path(text.strip().strip('"'))
    if not text.strip(' "') or "\0" in text or legible(text) != text:
        raise MienError("give a folder's path, such as ~/Pictures")
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise MienError(f"{text}: there is no such user's folder") from None


def _existing(text: str) -> Path:
    if not (path := _typed(text)).is_dir():
        raise MienError(f"{path}: there is no such folder on the machine that runs mien")
    return path
