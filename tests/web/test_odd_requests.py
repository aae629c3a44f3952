"""Whatever a request holds, the answer is no server error."""

import io
import json
import random
from urllib.parse import urlencode

from tests.fuzzing import EFFORT, VALUES, damaged, damaged_json
from tests.support import Crowd, add_photos, head

# Scans and exports of folders are left out, since a damaged path may be a real folder's.
BODIES = {
    "people/1/rename": {"name": "Ada"},
    "people/2/merge": {"into": 3},
    "people/1/separate": {"other": 4},
    "people/1/hide": {"hidden": True},
    "faces/assign": {"faces": [1, 2], "to": 1, "with_group": False},
    "faces/reject": {"faces": [3], "person": 1},
    "faces/split": {"faces": [4, 5]},
    "faces/confirm": {"faces": [6]},
    "undo": {"step": 1},
}
QUERIES = {
    "people": {"offset": 0, "limit": 5, "shelf": "main", "name": "A"},
    "photos": {"person": 1, "offset": 0},
    "photos/1/image": {"size": 100},
    "faces/images": {"id": 1},
    "suggestions": {"limit": 5},
}


def odd(query, chance):
    return query | {chance.choice(list(query)): str(chance.choice(VALUES)).encode(errors="replace")}


def test_bodies_and_queries(library, api):
    crowd = Crowd()
    for _ in range(4):
        add_photos(library, *crowd.looks(crowd.person(), 3))
    for seed in range(25 * EFFORT):
        chance = random.Random(seed)
        for path, body in BODIES.items():
            content = damaged_json(json.dumps(body).encode(), chance)
            answer = api.post(path, content=content, headers={"content-type": "application/json"})
            assert answer.is_success or answer.json()["detail"], (path, content)
        for path, query in QUERIES.items():
            answer = api.get(f"{path}?{urlencode(odd(query, chance))}")
            assert answer.is_success or answer.json()["detail"], answer.url


def test_paths_that_cannot_be_a_folder(api):
    for path in ["\0", "\ud800", "~\ud800", "x" * 5000, "~no such user", ' "" ', 1, None]:
        for route in ("scan", "export/folders"):
            content, headers = json.dumps({"path": path}), {"content-type": "application/json"}
            answer = api.post(route, content=content, headers=headers)
            assert answer.status_code in (400, 422), (route, path)


def test_uploads_and_frames(api):
    head("hopper", side=64).save(jpeg := io.BytesIO(), "JPEG")
    run = api.post("camera").json()["id"]
    queries = {f"camera/{run}": {"time": 1, "with": "blur"}, "enroll": {"name": "Ada"}}
    for seed in range(12 * EFFORT):
        chance = random.Random(seed)
        for path, query in queries.items():
            address = f"{path}?{urlencode(odd(query, chance))}"
            assert api.post(address, content=jpeg.getvalue()).status_code < 500, address
            answer = api.post(path, params=query, content=damaged(jpeg.getvalue(), chance))
            assert answer.status_code < 500, (path, seed)
        box = [("box", chance.choice([0, 10, 60, -1e308, 1e308, 1e-320])) for _ in range(4)]
        answer = api.post("enroll", params=[("name", "Ada"), *box], content=jpeg.getvalue())
        assert answer.status_code < 500, box
