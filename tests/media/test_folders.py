import os
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from mien.media.folders import walk
from mien.media.names import UniqueNames, folded


def test_walk_passes_over_hidden_files_loops_and_pipes():
    for name in ("a/b/1.jpg", "a/2.jpg", "a/._2.jpg", "a/.trash/3.jpg", "a/@eaDir/4.jpg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("a/b/loop").symlink_to("..")
    Path("a/dead.jpg").symlink_to("gone")
    os.mkfifo("a/pipe.jpg")
    assert [file.path for file in walk(["a", "a/b"])] == ["a/2.jpg", "a/b/1.jpg"]


def test_a_missing_path_is_an_error():
    assert [(file.path, file.error) for file in walk(["gone"])] == [
        ("gone", "no such file or directory")
    ]


@given(st.lists(st.text() | st.sampled_from(["..", "a/b", "a\\b", "CON", "Ada", "ada", "é" * 300])))
def test_any_texts_become_distinct_plain_names(texts):
    unique = UniqueNames()
    names = [unique.claim(text) for text in texts]
    assert len(set(map(folded, names))) == len(texts)
    for name in names:
        assert Path(name).name == name and not name.startswith(".")
        assert 0 < len(name.encode()) < 255 and name.upper() != "CON"
