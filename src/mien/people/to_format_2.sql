-- From format 1. schema.sql explains the new tables and columns.

CREATE TABLE descriptors (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER NOT NULL UNIQUE REFERENCES faces ON DELETE CASCADE,
    descriptor BLOB NOT NULL
) STRICT;
INSERT INTO descriptors SELECT NULL, id, descriptor FROM faces;

-- Refilling the table packs its rows, which dropping the column alone would leave spread out.
CREATE TABLE slim_faces AS
SELECT id, scene, sure, side_view, home, confirmed, guess, carried, pack FROM faces;
DELETE FROM faces;
ALTER TABLE faces DROP COLUMN descriptor;
DROP INDEX faces_by_guess;
CREATE INDEX faces_by_guess ON faces (guess) WHERE guess IS NOT NULL;
INSERT INTO faces SELECT * FROM slim_faces;
DROP TABLE slim_faces;

ALTER TABLE files ADD COLUMN tags_read TEXT;
ALTER TABLE people ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;
ALTER TABLE former_names ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;

CREATE TABLE tags (
    face INTEGER REFERENCES faces ON DELETE CASCADE,
    name BLOB,
    own INTEGER NOT NULL,
    PRIMARY KEY (face, name)
) STRICT, WITHOUT ROWID;
