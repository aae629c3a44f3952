import pytest

from tests.support import head, save


@pytest.fixture
def named(library, album):
    """The closed library's path. It has the album but for one photo, and the user's corrections."""
    library.sort(album)
    library.rename(1, "Barack Obama")
    library.rename(2, "Grace Hopper")
    library.reject(library.main_face(album / "o3.jpg"))
    library.close()
    save(head("collins", 0.8), album / "c2.jpg")
    return library.path
