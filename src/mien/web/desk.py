"""The server's way to the library, which may be used from one thread only."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from mien.errors import MienError, NotFound
from mien.people.database import Database
from mien.people.gallery import Card, Gallery
from mien.people.history import Step, latest_step
from mien.people.library import Library
from mien.people.settling import warm_up
from mien.people.track_names import Roster, roster_of
from mien.web.cameras import Cameras
from mien.web.jobs import Jobs

Result = TypeVar("Result")


@dataclass(frozen=True)
class Change:
    """What a correction did. `step` is null if it changed nothing."""

    step: Step | None
    person: Card | None  # whom it was about, if they are still there


class Desk:
    """Make and close it in the event loop's thread."""

    def __init__(self, path: Path, models: str | None, filters: list[str]) -> None:
        self.path = path
        self.jobs = Jobs(lambda: Library(path, models=models), self.warm_up)
        self.cameras = Cameras(filters, self._latest_roster)
        self._roster: Roster | None = None
        self.thumbnails = Database(path)  # They take microseconds, and must not queue at the desk.
        self._thread = ThreadPoolExecutor(1)
        self._library = self._thread.submit(Library, path, models=models).result()
        self.warm_up()

    def close(self) -> None:
        self.jobs.close()
        self._thread.submit(self._library.close)
        self._thread.shutdown()
        self.thumbnails.close()

    def warm_up(self) -> None:
        """Loads in the background what the first page and the first correction will need."""

        def load() -> None:
            with suppress(MienError):  # The request that needs it will say so.
                self._library.settle()
                warm_up(self._library.db)
                with self._library.db.transaction(writing=False):
                    Gallery(self._library.db).suggestions(1)

        self._thread.submit(load)

    def _latest_roster(self) -> Roster | None:
        """Asks for a newer one, but never holds up a frame for it."""

        def fetch() -> None:
            self._roster = roster_of(self._library.db)

        wait([self._thread.submit(fetch)], timeout=0.005)
        return self._roster

    async def use(self, work: Callable[[Library], Result]) -> Result:
        return await asyncio.wrap_future(self._thread.submit(work, self._library))

    async def read(self, look: Callable[[Gallery], Result]) -> Result:
        def at_one_moment(library: Library) -> Result:
            with library.db.transaction(writing=False):
                return look(Gallery(library.db))

        return await self.use(at_one_moment)

    async def change(self, correct: Callable[[Library], int | None], about: int = 0) -> Change:
        """Makes a correction, which is `about` a person or returns one."""

        def in_one_step(library: Library) -> tuple[Step | None, int]:
            with library.db.transaction():
                before, person = latest_step(library.db), correct(library)
                after = latest_step(library.db)
            return after if after != before else None, person or about

        step, person = await self.use(in_one_step)
        with suppress(NotFound):
            if person:
                return Change(step, await self.read(lambda gallery: gallery.person(person)))
        return Change(step, None)


async def _desk_of(request: Request) -> Desk:
    desk: Desk = request.state.desk
    return desk


AtDesk = Annotated[Desk, Depends(_desk_of)]
