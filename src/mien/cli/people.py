"""`mien people`: seeing who is who, and correcting it."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli.options import PERSON_HELP, Json, LibraryFile, Models, Who
from mien.cli.output import ask, command, count, say, show_json, show_table, where
from mien.cli.output import show as show_line
from mien.errors import MienError

if TYPE_CHECKING:
    from pathlib import Path

    from mien.people.library import Library
    from mien.people.persons import Person

app = typer.Typer(help="See, name and correct the people in the library.", no_args_is_help=True)

FACE_HELP = "Face ids from `mien people show`, or scanned photos that have one main face."
Faces = Annotated[list[str], typer.Argument(metavar="FACE", help=FACE_HELP)]


@app.command("list")
def list_(
    everyone: Annotated[bool, typer.Option("--all", help="Show those seen once too.")] = False,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """List people: the named first, then by number of photos.

    Example: mien people list
    """
    from mien.cli.opening import existing_library, has_library

    people = []
    if has_library(library):
        with existing_library(library, models) as opened:
            people = opened.people()
    shown = [person for person in people if everyone or person.name or person.photos > 1] or people
    if as_json:
        for person in people:
            show_json(_record(person))
    elif people:
        rows = [(p.id, p.photos, len(p.profile), p.name or "(unnamed)") for p in shown]
        show_table(("id", "photos", "confirmed", "name"), rows)
        if len(shown) < len(people):
            say(f"--all adds {count(len(people) - len(shown), 'person', 'people')} seen once.")
    else:
        say(f"There is nobody yet; start with `{command('sort FOLDER', library)}`.")


@app.command()
def show(
    person: Who, library: LibraryFile = None, models: Models = None, as_json: Json = False
) -> None:
    """List a person's faces, with the ids that assign and reject take.

    Example: mien people show 7
    """
    from mien.cli.opening import existing_library, reference

    with existing_library(library, models) as opened:
        who = opened.person(reference(opened, person))
        faces = [(photo.path, face) for photo in opened.find(who.id) for face in photo.faces]
    if as_json:
        for path, face in faces:
            show_json({"face": face.id, "path": path} | face.record())
        return
    say(f"{who.label} (id {who.id}) is in {count(who.photos, 'photo')}.")
    rows = [(f.id, "confirmed" if f.confirmed else "guess", where(f), path) for path, f in faces]
    show_table(("face", "state", "box", "photo"), rows)


@app.command()
def rename(
    person: Who,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Their new name.")],
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Name a person. Naming a group confirms its sure faces.

    Example: mien people rename 7 "Ada Lovelace"
    """
    from mien.cli.opening import existing_library, reference

    with existing_library(library, models) as opened:
        opened.rename(reference(opened, person), name)
        _show_outcome(opened.person(name), library, as_json)


@app.command()
def merge(
    people: Annotated[list[str], typer.Argument(metavar="PERSON", help=PERSON_HELP)],
    into: Annotated[str, typer.Argument(metavar="INTO", help="Whose id and name are kept.")],
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Say that several people are one.

    Example: mien people merge 12 31 "Ada Lovelace"
    """
    from mien.cli.opening import existing_library, reference

    with existing_library(library, models) as opened:
        target = opened.person(reference(opened, into)).id
        opened.merge(*(reference(opened, person) for person in people), into=target)
        _show_outcome(opened.person(target), library, as_json)


@app.command()
def assign(
    faces: Faces,
    person: Annotated[str, typer.Argument(metavar="PERSON", help="A name, new or not, or an id.")],
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Say who faces are. The rest of their group stays as it is; rename names a group.

    Example: mien people assign 118 240 "Ada Lovelace"
    """
    from mien.cli.opening import existing_library, reference

    with existing_library(library, models) as opened:
        target = reference(opened, person)
        opened.assign(*_face_ids(opened, faces), to=target)
        _show_outcome(opened.person(target), library, as_json)


@app.command()
def reject(
    faces: Faces, library: LibraryFile = None, models: Models = None, as_json: Json = False
) -> None:
    """Say that faces are not the person they are shown as.

    Example: mien people reject 118
    """
    from mien.cli.opening import existing_library

    with existing_library(library, models) as opened:
        ids = _face_ids(opened, faces)
        opened.reject(*ids)
    if as_json:
        show_json({"rejected": ids})
    say(f"Took out {count(len(ids), 'face')}. `{command('people undo', library)}` takes that back.")


@app.command()
def forget(
    person: Who,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Erase a person from the library, for good. Their photos are not touched.

    Example: mien people forget "Ada Lovelace"
    """
    from mien.cli.opening import existing_library, reference

    with existing_library(library, models) as opened:
        who = opened.person(reference(opened, person))
        question = (
            f"Erase the name, descriptors, thumbnails and undo history of {who.label} "
            f"({count(who.photos, 'photo')})? This cannot be undone. [y/N]"
        )
        if not yes and ask(question).lower() not in ("y", "yes"):
            raise MienError("nothing was erased")
        sidecars = opened.forget(who.id)
    if as_json:
        show_json({"forgotten": who.id, "sidecars": [str(path) for path in sidecars]})
    say(
        f"Forgot {who.label}. Folders and CSV files that you exported change when you export again."
    )
    if sidecars:
        say("These sidecars still hold the name; edit or remove them:")
        for path in () if as_json else sidecars:
            show_line(path)


@app.command()
def undo(library: LibraryFile = None, models: Models = None, as_json: Json = False) -> None:
    """Take back the latest enrolment, correction or import of names.

    Example: mien people undo
    """
    from mien.cli.opening import existing_library

    with existing_library(library, models) as opened:
        verb = opened.undo()
    if as_json:
        show_json({"undone": verb})
    say(f"Undid the latest {verb}.")


def _record(person: "Person") -> dict[str, Any]:
    counts = {"photos": person.photos, "confirmed": len(person.profile)}
    return {"person": person.id, "name": person.name} | counts


def _show_outcome(person: "Person", library: "Path | None", as_json: bool) -> None:
    if as_json:
        show_json(_record(person))
    say(
        f"{person.label} is now in {count(person.photos, 'photo')}, {len(person.profile):,} "
        f"confirmed. `{command('people undo', library)}` takes that back."
    )


def _face_ids(library: "Library", faces: list[str]) -> list[int]:
    return [
        int(face) if face.isascii() and face.isdecimal() else library.main_face(face)
        for face in faces
    ]
