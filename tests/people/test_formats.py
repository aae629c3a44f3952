"""Libraries that earlier versions wrote."""

import sqlite3
from contextlib import closing
from pathlib import Path

import mien
from tests.support import Crowd, add_photos, faces_of

SHAPE = """SELECT m.type, m.name, c.name, c.type, c."notnull", c.dflt_value, c.pk,
k."table", k.on_delete FROM sqlite_schema AS m LEFT JOIN pragma_table_xinfo(m.name) AS c
LEFT JOIN pragma_foreign_key_list(m.name) AS k ON k."from" = c.name ORDER BY m.name, c.cid"""


def test_format_1_opens_whole(library):
    with closing(sqlite3.connect("old.db")) as raw:
        raw.executescript(Path(__file__).with_name("format1.sql").read_text())
        before = raw.execute("SELECT id, person, confirmed, descriptor FROM faces").fetchall()
    with mien.Library("old.db") as old:
        assert old.db.run(SHAPE) == library.db.run(SHAPE)
        assert not old.db.run("PRAGMA foreign_key_check")
        faces = faces_of(old).values()
        assert (
            sorted((f.id, f.person, f.confirmed, f.descriptor.tobytes()) for f in faces) == before
        )
        assert [face.name for face in faces].count("Ada King") == 4
        assert add_photos(old, Crowd(1).person()) == [11]  # No id is ever used again.
        assert [old.undo(), old.person(1).name, old.undo()] == ["rename", "Ada", "reject"]
        assert faces_of(old)[4].person == 2
