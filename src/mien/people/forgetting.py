"""Erasing a person, so that nothing of them can be read from the library's file."""

from pathlib import Path

from mien.people.database import LISTED, Database, listed
from mien.people.history import drop_empty_steps
from mien.people.records import erase_paths_if_forgotten
from mien.people.settling import resettle, settle
from mien.people.xmp_export import sidecars_holding


def forget(db: Database, person: int) -> list[Path]:
    """Erases a person for good, and gives the sidecars that still hold a name of theirs.

    Only the places of their faces stay, so that no scan finds them anew.
    """
    sidecars = sidecars_holding(db, _names_of(db, person))
    with db.transaction():
        settle(db)
        former_selves = _selves(db, person)
        db.run(
            "DELETE FROM former_names WHERE name = (SELECT name FROM people WHERE id = ?)", person
        )
        # The rest of a group that is mostly this person are the faces too hard for the profile.
        db.run(
            """UPDATE faces SET guess = ?1 WHERE guess IS NULL AND home IN (
                SELECT home FROM faces JOIN people ON people.id = home WHERE name IS NULL
                GROUP BY home HAVING NOT max(confirmed) AND 2 * total(guess = ?1) >= count(*)
            ) AND id NOT IN (SELECT face FROM rejections WHERE person = ?1)""",
            person,
        )
        theirs = "(SELECT id FROM faces WHERE person = ?)"
        photos = db.column(f"SELECT DISTINCT photo FROM sightings WHERE face IN {theirs}", person)
        db.run(f"DELETE FROM faces WHERE id IN {theirs}", person)
        db.run("DELETE FROM people WHERE id = ?", person)
        # Groups that were merged into this person still hold their names in the history.
        db.run_many(
            """DELETE FROM people WHERE id = ? AND name IS NULL
            AND NOT EXISTS (SELECT 1 FROM faces WHERE home = people.id)""",
            [(each,) for each in former_selves],
        )
        for photo in photos:
            erase_paths_if_forgotten(db, photo)
        drop_empty_steps(db)
        resettle(db)
    # Deleted rows linger in the file's spare room and in its log until both are rewritten.
    db.run("VACUUM")
    db.run("PRAGMA wal_checkpoint(TRUNCATE)")
    return sidecars


def _selves(db: Database, person: int) -> list[int]:
    """They and whoever was merged into them, known by a face or by a step that names both."""
    return db.column(
        """WITH RECURSIVE merges AS (SELECT id FROM steps WHERE verb = 'merge'), selves (self) AS (
            SELECT ?1 UNION SELECT former.home FROM former_homes AS former
            JOIN faces ON faces.id = face WHERE faces.person = ?1 AND step IN merges
            AND former.home IN (SELECT id FROM people WHERE name IS NULL)
            UNION SELECT other.person FROM selves JOIN former_names AS own ON own.person = self
            JOIN former_names AS other USING (step) WHERE step IN merges
        ) SELECT self FROM selves""",
        person,
    )


def _names_of(db: Database, person: int) -> list[str]:
    """Their name, and those that they or people merged into them had and nobody has now."""
    return db.column(
        f"""SELECT name FROM people WHERE id = ? AND name IS NOT NULL
        UNION SELECT name FROM former_names WHERE name IS NOT NULL AND person IN {LISTED}
        AND name NOT IN (SELECT name FROM people WHERE name IS NOT NULL)""",
        person,
        listed(_selves(db, person)),
    )
