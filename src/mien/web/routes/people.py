"""People, their faces, and corrections to them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, StrictInt

from mien.media.names import legible
from mien.people.gallery import Card, Page, Shelf, Suggestion, Tile, Totals
from mien.people.library import Library
from mien.web.desk import AtDesk, Change
from mien.web.routes.parameters import Id, Ids, Window

router = APIRouter(tags=["people"])


class Forgotten(BaseModel):
    sidecars: list[str]  # that still hold the name


class Undone(BaseModel):
    verb: str


@router.get("/library")
async def totals(desk: AtDesk) -> Totals:
    """Counts, and the step that undo would take back."""
    return await desk.read(lambda gallery: gallery.totals())


@router.get("/people")
async def people(
    desk: AtDesk, window: Window, shelf: Shelf = Shelf.MAIN, name: str | None = None
) -> Page[Card]:
    """A shelf's people, the named first and then by size; or those whose name holds a text."""
    if name is None:
        return await desk.read(lambda gallery: gallery.people(shelf, window))
    return await desk.read(lambda gallery: gallery.named_like(name, window))


@router.get("/people/{person}")
async def person(desk: AtDesk, person: Id) -> Card:
    """One person."""
    return await desk.read(lambda gallery: gallery.person(person))


@router.get("/people/{person}/faces")
async def faces(desk: AtDesk, person: Id, window: Window) -> Page[Tile]:
    """A person's faces, the least certain first."""
    return await desk.read(lambda gallery: gallery.faces(person, window))


@router.get("/suggestions")
async def suggestions(
    desk: AtDesk, limit: Annotated[int, Query(ge=1, le=100)] = 5
) -> list[Suggestion]:
    """Pairs that may be one person, the most valuable first.

    Answer with `merge` or `separate` or, where `other` is a lone face, with `assign` or `reject`.
    """
    return await desk.read(lambda gallery: gallery.suggestions(limit))


@router.post("/people/{person}/rename")
async def rename(desk: AtDesk, person: Id, name: Annotated[str, Body(embed=True)]) -> Change:
    """Names a person. Naming a group confirms its sure faces."""
    return await desk.change(lambda library: library.rename(person, name), person)


@router.post("/people/{person}/merge")
async def merge(desk: AtDesk, person: Id, into: Annotated[Id, Body(embed=True)]) -> Change:
    """Makes this person part of another."""
    return await desk.change(lambda library: library.merge(person, into=into), into)


@router.post("/people/{person}/separate")
async def separate(desk: AtDesk, person: Id, other: Annotated[Id, Body(embed=True)]) -> Change:
    """Says that two people are not the same."""
    return await desk.change(lambda library: library.separate(person, other))


@router.post("/people/{person}/hide")
async def hide(
    desk: AtDesk, person: Id, hidden: Annotated[bool, Body(embed=True)] = True
) -> Change:
    """Takes a person out of the main list and the suggestions, or brings them back."""
    return await desk.change(lambda library: library.hide(person, hidden), person)


@router.delete("/people/{person}")
async def forget(desk: AtDesk, person: Id) -> Forgotten:
    """Erases a person for good, and lists the XMP sidecars that still hold their name."""
    sidecars = await desk.use(lambda library: library.forget(person))
    desk.warm_up()
    return Forgotten(sidecars=[legible(path) for path in sidecars])


@router.post("/faces/assign")
async def assign(
    desk: AtDesk,
    faces: Annotated[Ids, Body()],
    to: Annotated[StrictInt | str, Body()],
    with_group: Annotated[bool, Body()] = False,
) -> Change:
    """Says who faces are: a person's id, or a name, new or not. Their group may come along."""
    return await desk.change(lambda library: library.assign(*faces, to=to, with_group=with_group))


@router.post("/faces/reject")
async def reject(
    desk: AtDesk, faces: Annotated[Ids, Body()], person: Annotated[Id | None, Body()] = None
) -> Change:
    """Says that faces are not a person: by default, the one that each is shown as."""
    return await desk.change(lambda library: library.reject(*faces, person=person))


@router.post("/faces/{verb}")
async def correct(
    desk: AtDesk,
    verb: Literal["confirm", "split", "dismiss"],
    faces: Annotated[Ids, Body(embed=True)],
) -> Change:
    """Confirms faces as shown, splits them off as a new person, or dismisses them as no faces."""
    return await desk.change(lambda library: getattr(Library, verb)(library, *faces))


@router.post("/undo")
async def undo(desk: AtDesk, step: Annotated[Id | None, Body(embed=True)] = None) -> Undone:
    """Takes back the latest correction. Given a step's id, it refuses to take back any other."""
    return Undone(verb=await desk.use(lambda library: library.undo(step)))
