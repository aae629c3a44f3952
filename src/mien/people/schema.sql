-- Format 2. docs/library.md explains the tables.

CREATE TABLE settings (key TEXT PRIMARY KEY, value ANY) STRICT, WITHOUT ROWID;

-- A photo is its content. One from a camera or an array has no digest and no file.
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB UNIQUE,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    sketch BLOB NOT NULL,  -- 12 by 12 grey pixels, to know an edited version by
    pack TEXT NOT NULL  -- whose detector searched it
) STRICT;

CREATE TABLE files (
    path BLOB PRIMARY KEY,  -- the system's own bytes, which need not be UTF-8
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    stamp TEXT NOT NULL,
    tags_read TEXT  -- its sidecar's stamp when its names were last imported, or '' for no sidecar
) STRICT, WITHOUT ROWID;
CREATE INDEX files_by_photo ON files (photo);

-- The SHA-256 of paths whose photo has only forgotten faces, since a path often holds a name.
CREATE TABLE erased_paths (
    digest BLOB PRIMARY KEY,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT UNIQUE,
    hidden INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scene INTEGER NOT NULL,  -- shared by the faces of a photo and of its edited versions
    sure INTEGER NOT NULL,  -- large and clear enough to start a group
    side_view INTEGER NOT NULL,
    home INTEGER REFERENCES people ON DELETE SET NULL,  -- by grouping or by the user
    confirmed INTEGER NOT NULL DEFAULT 0,  -- the user vouches for its home; with none, it is no face
    guess INTEGER REFERENCES people ON DELETE SET NULL,  -- derived from the profiles
    carried INTEGER REFERENCES people ON DELETE SET NULL,  -- an earlier pack's guess
    person INTEGER AS (coalesce(guess, home)),
    pack TEXT NOT NULL,
    CHECK (NOT confirmed OR guess IS NULL)
) STRICT;
CREATE INDEX faces_by_home ON faces (home);
CREATE INDEX faces_by_guess ON faces (guess) WHERE guess IS NOT NULL;
CREATE INDEX faces_by_person ON faces (person);
CREATE INDEX faces_by_scene ON faces (scene);
CREATE INDEX faces_by_carried ON faces (carried) WHERE carried IS NOT NULL;

-- Apart from the faces, so that a correction to thousands of them rewrites few pages.
CREATE TABLE descriptors (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,  -- a face that is described again gets a new one
    id INTEGER NOT NULL UNIQUE REFERENCES faces ON DELETE CASCADE,
    descriptor BLOB NOT NULL  -- little-endian float32
) STRICT;

-- An earlier pack's guesses cannot be made again, so they go when any of their grounds does.
CREATE TRIGGER grounds_withdrawn AFTER UPDATE OF home, confirmed ON faces
WHEN old.confirmed AND NOT (new.confirmed AND new.home IS old.home)
BEGIN UPDATE faces SET carried = NULL WHERE carried = old.home; END;

-- Where a face is in a photo. With no face, it marks a forgotten one so that no scan revives it.
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    face INTEGER REFERENCES faces ON DELETE SET NULL,
    score REAL NOT NULL,
    geometry BLOB NOT NULL  -- float32: x1, y1, x2, y2, then x and y of five points
) STRICT;
CREATE INDEX sightings_by_photo ON sightings (photo);
CREATE INDEX sightings_by_face ON sightings (face);

CREATE TABLE thumbnails (
    face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
    keypoints BLOB NOT NULL,
    jpeg BLOB NOT NULL
) STRICT;

-- "This face is not that person."
CREATE TABLE rejections (
    face INTEGER REFERENCES faces ON DELETE CASCADE,
    person INTEGER REFERENCES people ON DELETE CASCADE,
    implied INTEGER NOT NULL,  -- the user only moved another face of its group to that person
    PRIMARY KEY (face, person)
) STRICT, WITHOUT ROWID;
CREATE INDEX rejections_by_person ON rejections (person);

-- Names that have passed between a face and XMP, in either direction. None is imported twice.
CREATE TABLE tags (
    face INTEGER REFERENCES faces ON DELETE CASCADE,
    name BLOB,  -- its SHA-256, since that person may be forgotten while this face stays
    own INTEGER NOT NULL,  -- what mien wrote, and may remove: 1 the name, 2 the whole region
    PRIMARY KEY (face, name)
) STRICT, WITHOUT ROWID;

-- Each of the user's corrections, and what the rows that it changed held before.
CREATE TABLE steps (id INTEGER PRIMARY KEY, verb TEXT NOT NULL) STRICT;

CREATE TABLE former_names (
    step INTEGER REFERENCES steps ON DELETE CASCADE,
    person INTEGER REFERENCES people ON DELETE CASCADE,
    name TEXT,
    hidden INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (step, person)
) STRICT, WITHOUT ROWID;

CREATE TABLE former_homes (
    step INTEGER REFERENCES steps ON DELETE CASCADE,
    face INTEGER REFERENCES faces ON DELETE CASCADE,
    home INTEGER REFERENCES people ON DELETE CASCADE,
    confirmed INTEGER NOT NULL,
    PRIMARY KEY (step, face)
) STRICT, WITHOUT ROWID;
CREATE INDEX former_homes_by_face ON former_homes (face);

CREATE TABLE former_rejections (
    step INTEGER REFERENCES steps ON DELETE CASCADE,
    face INTEGER REFERENCES faces ON DELETE CASCADE,
    person INTEGER REFERENCES people ON DELETE CASCADE,
    implied INTEGER,  -- NULL if there was no such rejection
    PRIMARY KEY (step, face, person)
) STRICT, WITHOUT ROWID;
CREATE INDEX former_rejections_by_face ON former_rejections (face);
