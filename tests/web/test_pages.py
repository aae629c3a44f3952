"""The main flows, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import Crowd, add_photos, faces_of, head, save

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture
def visit(page, server):
    def go(place, ready):
        page.goto(f"{server}#{place}")
        page.wait_for_selector(ready)

    return go


def test_a_newcomer_does_the_main_job_by_keyboard(page, visit, album, library):
    visit("/", "form")
    page.keyboard.type("nowhere\n")
    expect(page.get_by_role("alert")).to_contain_text("no such folder")
    page.keyboard.press("Control+A")
    page.keyboard.type(f"{album}\n")
    expect(page.locator("#job")).to_contain_text("Scanned 7 photos")
    expect(page.locator(".person small")).to_have_text(["4 photos", "3 photos"])

    page.keyboard.type(f"nBarack\n{MARKUP}\n")
    expect(page.locator(".person .name")).to_have_text(["Barack", MARKUP])
    page.keyboard.press("z")
    expect(page.locator(".person .name")).to_have_text(["Barack"])

    page.keyboard.press("4")
    page.get_by_label("Folder to sort into").fill("people")
    page.keyboard.press("Enter")
    expect(page.locator("#job")).to_contain_text("Made 3 folders")
    assert len(list(Path("people/Barack").iterdir())) == 4


def test_a_folder_can_be_browsed_to(page, visit, album):
    visit("/", "form")
    page.get_by_label("Folder of photos").fill(str(album.parent))
    page.get_by_role("button", name="Browse").click()
    page.get_by_role("button", name="album").click()
    expect(page.locator("dialog .path")).to_have_text(str(album))
    page.get_by_role("button", name="Choose").click()
    expect(page.get_by_label("Folder of photos")).to_have_value(str(album))


def test_completion_merges_only_when_asked(page, visit, library):
    crowd = Crowd()
    for size in (6, 5, 4, 3):
        add_photos(library, *crowd.looks(crowd.person(), size))
    library.rename(1, "Anna")
    visit("/", ".person")
    page.keyboard.type("nAnn")
    expect(page.get_by_role("option")).to_contain_text("Anna")
    page.keyboard.type("\nanna\nnna")
    expect(page.get_by_role("option")).to_contain_text("Anna")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".person")).to_have_text(["Anna13 photos", "Ann5 photos"])


def test_naming_goes_on_past_the_first_screens(page, visit, library):
    crowd = Crowd()
    add_photos(library, *(look for _ in range(120) for look in crowd.looks(crowd.person(), 2)))
    for person in library.people()[:110]:
        library.rename(person.id, f"Name {person.id}")
    visit("/", ".person")
    page.keyboard.press("n")
    expect(page.locator(".person").nth(110).locator("input")).to_be_focused()


def test_selected_faces_are_corrected(page, visit, library):
    crowd = Crowd()
    ada = crowd.person()
    library.assign(*add_photos(library, *crowd.looks(ada, 3)), to="Ada")
    add_photos(library, *crowd.looks(ada, 8))
    visit(f"/people/{library.person('Ada').id}", ".tile")
    tiles, guesses = page.locator(".tile"), page.locator(".tile.guess")

    def on_first(key, left):
        face = int(tiles.first.get_attribute("data-id"))
        tiles.first.focus()
        page.keyboard.type(f" {key}")
        if key == "m":
            page.get_by_role("combobox").press_sequentially("Bea\n")
        expect(tiles).to_have_count(left)
        return faces_of(library).get(face)

    assert on_first("x", 10) is None
    page.get_by_role("status").get_by_role("button", name="Undo").click()
    expect(guesses).to_have_count(8)
    tiles.nth(2).click()
    tiles.nth(7).click(modifiers=["Shift"])
    page.get_by_role("button", name="Confirm").click()
    expect(guesses).to_have_count(2)
    page.keyboard.type("ac")
    expect(guesses).to_have_count(0)
    assert on_first("n", 10).name is None
    assert on_first("s", 9).confirmed
    assert on_first("m", 8).name == "Bea"


def test_rename_merge_hide_and_forget(page, visit, library):
    crowd = Crowd()
    for size in (4, 3):
        add_photos(library, *crowd.looks(crowd.person(), size))
    library.rename(1, "Ada")
    visit("/people/2", ".tile")
    page.keyboard.type("rBea\n")
    expect(page.locator("h1")).to_have_text("Bea")
    page.get_by_role("button", name="Merge").click()
    page.keyboard.type("ad\n")
    expect(page.locator(".profile")).to_contain_text("Ada7 photos")
    page.keyboard.press("h")
    expect(page.locator(".profile")).to_contain_text("hidden")

    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_contain_text("cannot be undone")
    page.keyboard.press("Enter")  # A stray key must not erase anyone.
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert library.person("Ada").hidden
    page.get_by_role("button", name="Forget").click()
    page.get_by_role("button", name="Forget for good").click()
    expect(page.locator("#toast")).to_contain_text("Forgot Ada")
    assert library.people() == []


def test_questions_are_answered_with_one_key(page, visit, library):
    crowd = Crowd(spread=0.02)
    for size in (9, 3):
        add_photos(library, *crowd.looks(person := crowd.person(), size))
        add_photos(library, *crowd.looks(crowd.near(person, 0.55), size - 1))
    visit("/review", ".pair")
    page.keyboard.press("y")
    expect(page.locator(".side small")).to_have_text(["3 photos", "2 photos"])
    page.keyboard.press("n")
    expect(page.locator("main")).to_contain_text("No questions")
    assert [person.photos for person in library.people()] == [17, 3, 2]


def test_search_leads_to_a_photo_whose_unknown_is_named(page, visit, library, album):
    library.sort(album)
    library.rename(library.identify(album / "o1.jpg")[0].person, "Barack")
    visit("/search", "input:focus")
    page.keyboard.type("bar\n")
    expect(page.locator(".hit .ready")).to_have_count(4)
    page.get_by_role("link", name="both.jpg").click()
    expect(page.locator(".box")).to_have_text(["Barack", "Unknown"])
    frame, box = (page.locator(each).bounding_box() for each in (".frame", ".box.unknown"))
    assert (box["x"] + box["width"] / 2 - frame["x"]) / frame["width"] == pytest.approx(
        0.71, abs=0.03
    )
    page.locator(".box.unknown").click()
    page.get_by_role("combobox").press_sequentially("Grace\n")
    expect(page.locator(".box.confirmed")).to_have_text(["Barack", "Grace"])
    assert library.person("Grace").photos == 3

    page.keyboard.press("Escape")
    page.get_by_label("Together with").press_sequentially("gr\n")
    expect(page.locator(".hit")).to_have_count(1)
    page.locator("input[type=file]").set_input_files(save(head("hopper", 0.9), Path("who.png")))
    expect(page.locator(".hit")).to_have_count(3)
    expect(page.locator(".chip")).to_have_text("Grace")


def test_no_page_is_wider_than_a_phone(page, visit, library, album):
    photo = library.sort(album).photo_ids[0]
    library.rename(1, "W" * 200)
    page.set_viewport_size({"width": 360, "height": 700})
    for place, ready in {
        "/": ".person",
        "/people/1": ".tile",
        f"/photos/{photo}": ".box",
        "/search?person=1": ".hit",
        "/review": ".notice, .pair",
        "/library": ".panel",
        "/people/99": "text=no person 99",
    }.items():
        visit(place, ready)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, place


def test_quick_typing_undoes_nothing_but_the_last_name(page, visit, library):
    crowd = Crowd(spread=0.02)
    ada = crowd.person()
    first = add_photos(library, *crowd.looks(ada, 9))
    library.split(*first[:4])
    library.db.run("UPDATE faces SET confirmed = false")
    library.db.run("DELETE FROM rejections")  # One person is now in two groups.
    for size in (3, 2):
        add_photos(library, *crowd.looks(crowd.person(), size))
    visit("/", ".person")
    page.keyboard.type("nAda\n")
    expect(page.locator(".gone input")).to_be_focused()
    page.keyboard.type("Liz\nBob\nTypo\nz")
    expect(page.locator("#toast")).to_contain_text("Undid")
    assert [person.name for person in library.people()] == ["Ada", "Bob", None]
