import io
import re
import socket
import time
from pathlib import Path

import httpx
import pytest
from PIL import Image

from mien.web.guard import MAX_UPLOAD_BYTES
from tests.support import EXAMPLES, ROOT, Crowd, add_photos, fingerprint, head, save


def finished(api, started):
    assert started.status_code == 202, started.text
    while (job := api.get("job").json())["state"] == "running":
        time.sleep(0.05)
    return job


def items(api, path, **query):
    return api.get(path, params=query).json()["items"]


def test_every_route_is_documented_and_needs_the_token(server, api):
    paths = api.get(server.join("/openapi.json")).json()["paths"]
    manual = (ROOT / "docs/web.md").read_text(encoding="utf-8")
    routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    assert len(routes) > 20
    assert [route for route in routes if "`{} {}".format(*route) not in manual] == []
    with httpx.Client(trust_env=False) as stranger:
        for method, path in [*routes, ("GET", "/"), ("GET", "/openapi.json")]:
            address = server.join(re.sub(r"{\w+}", "1", path))
            for query in ({}, {"token": "wrong é"}):
                assert stranger.request(method, address, params=query).status_code == 401


def test_other_sites_are_refused_even_with_the_token(server, api):
    for headers in (
        {"Host": f"example.org:{server.port}"},
        {"Host": "localhost.example.org"},
        {"Origin": "https://example.org"},
        {"Origin": f"http://127.0.0.1:{server.port + 1}"},
        {"Origin": "null"},
    ):
        assert api.get("people", headers=headers).status_code == 403
    own = api.get("people", headers={"Origin": f"http://127.0.0.1:{server.port}"})
    assert own.status_code == 200 and "set-cookie" not in own.headers
    assert api.get(server.join("/static/..%2Fguard.py")).status_code == 404
    assert server.host == "127.0.0.1"


def test_the_whole_job_can_be_scripted(api, album, run):
    (album / "broken.jpg").write_bytes(b"\xff\xd8\xff nothing")
    before = fingerprint(album)
    job = finished(api, api.post("scan", json={"path": f' "{album}" '}))
    assert job["counts"]["photos"] == 7 and "broken.jpg" in job["problems"][0]
    obama, hopper = items(api, "people")
    assert (obama["photos"], hopper["photos"], len(items(api, "people", shelf="once"))) == (4, 3, 1)

    api.post(f"people/{hopper['id']}/rename", json={"name": "Grâce"})
    assert [each["name"] for each in items(api, "people")] == ["Grâce", None]
    run("people", "rename", obama["id"], "=Barack/..")
    assert [each["name"] for each in items(api, "people")] == ["=Barack/..", "Grâce"]
    assert [each["id"] for each in items(api, "people", name="GRACE")] == [hopper["id"]]

    (both,) = items(api, "photos", person=[obama["id"], hopper["id"]])
    assert both["name"] == "both.jpg" and len(both["faces"]) == 2
    image = api.get(f"photos/{both['id']}/image", params={"size": 280})
    assert Image.open(io.BytesIO(image.content)).size == (280, 160)

    finished(api, api.post("export/folders", json={"path": "out"}))
    assert {each.name for each in Path("out").glob("[!.]*")} == {"=Barack_", "Grâce", "Seen once"}
    assert "'=Barack" in api.get("export/csv").text
    assert fingerprint(album) == before
    assert finished(api, api.post("export/xmp", json={}))["counts"]["sidecars"] == 6
    assert len(api.delete(f"people/{hopper['id']}").json()["sidecars"]) == 3
    assert api.get(f"faces/{hopper['cover']}/image").status_code == 404


def test_uploads_are_answered_and_not_stored(library, api, album, run):
    library.enroll("Barack", album / "o1.jpg")
    library.sort(album)
    before, path = api.get("library").json(), save(head("obama-1", 0.9), Path("new.png"))
    for verb, options in {"detect": {"keypoints": 68}, "identify": {}}.items():
        words = [f"--{name}={value}" for name, value in options.items()]
        (printed,) = run(verb, path, "--json", *words).records
        answer = api.post(verb, content=path.read_bytes(), params=options).json()
        assert answer | {"path": "new.png"} == printed
    found = api.post("search", content=path.read_bytes()).json()
    assert found["photos"]["total"] == 4 and found["people"][0]["name"] == "Barack"
    assert api.get("library").json() == before


def test_bad_requests_get_a_reason(api):
    cut_off = (EXAMPLES / "biden.jpg").read_bytes()[:3000]
    for answer, status, cause in [
        (api.post("detect", content=b"text"), 400, "the upload: this is not a photo"),
        (api.post("identify", content=cut_off), 400, "the upload: the file ends early"),
        (api.post("search", content=b""), 400, "the upload"),
        (api.post("detect", files={"file": cut_off}), 415, "as the body"),
        (api.post("detect", content=iter([bytes(2**20)] * 65)), 413, "64 MB"),
        (api.post("scan", json={"path": "nowhere"}), 400, "no such folder"),
        (api.post("scan", json={"path": " "}), 400, "give a folder"),
        (api.post("people/1/rename", json={"name": "A"}), 404, "no person 1"),
        (api.post("faces/assign", json={"faces": [], "to": "A"}), 422, "faces"),
        (api.get(f"people/{2**70}"), 422, "person"),
        (api.get("photos/1/image"), 404, "moved"),
        (api.post("undo", json={}), 400, "nothing to undo"),
    ]:
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text


def test_a_large_upload_is_refused_before_it_is_sent(server):
    with socket.create_connection((server.host, server.port), timeout=30) as connection:
        lines = f"POST /api/detect?{server.query.decode()} HTTP/1.1", "Host: localhost"
        connection.sendall(
            "\r\n".join([*lines, f"Content-Length: {MAX_UPLOAD_BYTES + 1}\r\n\r\n"]).encode()
        )
        assert b" 413 " in connection.recv(100)


def test_an_id_never_serves_another_file(library, api, album):
    (photo,) = library.sort(album / "c1.jpg").photo_ids
    (album / "c1.jpg").touch()
    assert api.get(f"photos/{photo}/image").status_code == 200
    (album / "c1.jpg").unlink()
    (album / "c1.jpg").symlink_to(EXAMPLES / "biden.jpg")
    assert api.get(f"photos/{photo}/image").status_code == 404


def test_an_undo_button_takes_back_its_own_step_only(library, api):
    add_photos(library, Crowd().person())
    step = api.post("people/1/rename", json={"name": "Ada"}).json()["step"]
    assert api.post("people/1/rename", json={"name": "Ada"}).json()["step"] is None
    library.rename(1, "Bea")
    assert api.post("undo", json={"step": step["id"]}).status_code == 400
    assert library.person(1).name == "Bea"


def test_faces_come_least_certain_first(library, api):
    crowd = Crowd(spread=0.05)
    ada = crowd.person()
    library.assign(*add_photos(library, *crowd.looks(ada, 9)), to="Ada")
    near, far = add_photos(library, crowd.near(ada, 0.2), crowd.near(ada, 0.4))
    faces = items(api, f"people/{library.person('Ada').id}/faces")
    assert [face["id"] for face in faces[:2]] == [far, near]
    assert [face["confirmed"] for face in faces] == [False] * 2 + [True] * 9


def test_suggestions_put_large_groups_first_and_ask_nothing_twice(library, api):
    crowd = Crowd(spread=0.02)
    a, b, c, d = (crowd.person() for _ in range(4))
    for person, sizes in ((a, (3, 2)), (b, (20, 10))):
        add_photos(library, *crowd.looks(person, sizes[0]))
        add_photos(library, *crowd.looks(crowd.near(person, 0.55), sizes[1]))
    add_photos(library, [c, crowd.near(c, 0.5)], d)  # Two in one photo are never one person.

    def asked():
        sides = [(each["known"], each["other"]) for each in api.get("suggestions").json()]
        return [(known["person"]["id"], other["person"]["id"]) for known, other in sides]

    assert asked() == [(3, 4), (1, 2)]
    api.post("people/4/separate", json={"other": 3})
    library.rename(4, "Named later")
    assert asked() == [(1, 2)]
    api.post("people/2/hide", json={"hidden": True})
    assert asked() == [] and [each["id"] for each in items(api, "people", shelf="hidden")] == [2]


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="the stand-in browser is a shell script")
def test_the_browser_gets_the_address_but_no_command_line_does(server, run, tmp_path):
    assert "--port" in run("serve", "--port", server.port, status=1).stderr
    browser = tmp_path / "browser"
    server_pid = "$(cut -d' ' -f4 /proc/$PPID/stat)"
    browser.write_text(
        f'#!/bin/sh\necho "$1" > given; cp "${{1#file://}}" page; kill -INT {server_pid}'
    )
    browser.chmod(0o700)
    address = run("serve", "--json", BROWSER=browser).records[0]["address"]
    assert address in Path("page").read_text() and "token" not in Path("given").read_text()
