"""Each route of a running server. A scan or an export is timed until its job has ended."""

import io
import time

import httpx
from PIL import Image

from benchmarks.processes import served
from mien.web.routes import camera, jobs, people, photos


def names():
    for module in (camera, jobs, people, photos):
        for route in module.router.routes:
            yield f"{min(route.methods)} {route.path}"


def _requests(inputs, frame):
    """Each route's method and path, the value for that path, and what is sent."""
    photo, face = {"content": inputs.photo.read_bytes()}, {"faces": [inputs.face]}
    named, group, other = inputs.named, inputs.group, inputs.other_group
    return [
        ("GET /library", None, {}),
        ("GET /people", None, {}),
        ("GET /people/{person}", named, {}),
        ("GET /people/{person}/faces", named, {}),
        ("GET /suggestions", None, {}),
        ("GET /photos", None, {"params": {"person": [named, group]}}),
        ("GET /photos/{photo}", 1, {}),
        ("GET /photos/{photo}/image", 1, {}),
        ("GET /faces/{face}/image", 1, {}),
        ("GET /faces/images", None, {"params": {"id": list(range(1, 101))}}),
        ("POST /detect", None, photo),
        ("POST /identify", None, photo),
        ("POST /search", None, photo),
        ("POST /people/{person}/hide", group, {"json": {"hidden": True}}),
        ("POST /people/{person}/separate", group, {"json": {"other": named}}),
        ("POST /people/{person}/rename", group, {"json": {"name": "Ada"}}),
        ("POST /people/{person}/merge", other, {"json": {"into": group}}),
        ("POST /undo", None, {"json": {}}),
        ("POST /faces/{verb}", "confirm", {"json": face}),
        ("POST /faces/reject", None, {"json": face}),
        ("POST /faces/assign", None, {"json": face | {"to": "Grace"}}),
        ("POST /enroll", None, photo | {"params": {"name": "Edith"}}),
        ("POST /camera", None, {}),
        ("POST /camera/{run}", 1, {"content": frame, "params": {"time": 0, "with": "santa"}}),
        ("GET /folders", None, {"params": {"path": str(inputs.people)}}),
        ("GET /export/csv", None, {}),
        ("POST /export/folders", None, {"json": {"path": str(inputs.scratch / "sorted")}}),
        ("POST /export/xmp", None, {"json": {}}),
        ("GET /job", None, {}),
        ("DELETE /job", None, {}),
        ("POST /scan", None, {"json": {"path": str(inputs.folder)}}),
        ("DELETE /people/{person}", group, {}),
    ]


def steps(inputs):
    frame = io.BytesIO()
    with Image.open(inputs.photo) as picture:
        picture.thumbnail((1280, 720))
        picture.save(frame, "JPEG")
    with served(inputs.library) as address:
        url = httpx.URL(address)
        headers = {"Authorization": f"Bearer {url.params['token']}"}
        options = {"headers": headers, "timeout": 600, "trust_env": False}
        with httpx.Client(base_url=url.join("/api/"), **options) as api:
            api.post("/identify", content=inputs.other_photo.read_bytes()).raise_for_status()
            yield None
            for label, value, sent in _requests(inputs, frame.getvalue()):
                method, path = label.split()
                path = path.format(
                    **dict.fromkeys(["person", "photo", "face", "verb", "run"], value)
                )
                if api.request(method, path, **sent).raise_for_status().status_code == 202:
                    while (state := api.get("/job").json()["state"]) == "running":
                        time.sleep(0.01)
                    assert state == "done", label
                yield label
                api.get("/library")  # which waits for what a job has left to load
                yield None
