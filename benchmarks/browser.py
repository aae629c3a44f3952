"""The people browser on 100,000 faces, timed in Chromium from an action to its result."""

# ruff: noqa: E501 (scripts and the table of steps read better unbroken)

import os
import shutil
import statistics
import tempfile
import time
from collections import defaultdict

from playwright.sync_api import sync_playwright

from benchmarks.family import NAMED, family
from benchmarks.processes import launch_chromium, served
from mien import Library

# Acts, then waits for a condition and for every face in view, and for the frame that shows them.
_TIMED = """async () => {
  const $ = (selector) => document.querySelector(selector);
  const inView = (each) => each.getBoundingClientRect().top < innerHeight;
  const loaded = (selector) =>
    [...document.querySelectorAll(selector)].filter(inView).every((each) => each.naturalWidth);
  const key = (target, key) => target.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  const type = (field, value) => key(Object.assign(field, {value}), "Enter");
  const before = $("main").textContent, changed = () => $("main").textContent !== before;
  const started = performance.now();
  ACTION;
  do {
    await new Promise(requestAnimationFrame);
    if (performance.now() > started + 10_000) throw new Error(`after ACTION, never true: READY`);
  } while (!((READY) && loaded("img.face")));
  return performance.now() - started;
}"""

_WAS_BUSY = """async () => {
  performance.clearResourceTimings();
  await new Promise((wake) => setTimeout(wake, 500));
  return performance.getEntriesByType("resource").length;
}"""


def _steps(first, second, photo):
    """The label, action and finished state of each step. Those with no label only lead on."""
    undo = "key(document.body, 'z')"
    field = "$('.person input')"
    merged = "location.hash.endsWith('/people/%d') && $('h1').textContent === 'Relative 2'"
    return [
        ("Library page", "location.hash = '#/library'", "$('.panel')"),
        ("Seen once", "location.hash = '#/once'", "$('.person input')"),
        ("name someone seen once", f"type({field}, 'New')", "changed()"),
        ("undo that", undo, "changed()"),
        ("Review", "location.hash = '#/review'", "$('.pair')"),
        ("answer, and see the next question", "key(document.body, 'y')", "changed()"),
        ("undo the answer", undo, "changed()"),
        ("search for two together", f"location.hash = '#/search?person={first}&person={second}'", "$('.hit')"),
        ("... until its 9 MP photos replace the faces", "", "loaded('.preview')"),
        ("a 9 MP photo's page", f"location.hash = '#/photos/{photo}'", "$('.box') && loaded('.frame img')"),
        ("People", "location.hash = '#/'", "$('.person .name')"),
        ("", "key(document.body, 'n')", "$('.person input:focus') && loaded('img')"),
        ("name a group", f"type({field}, 'New')", "changed()"),
        ("undo the naming", undo, "changed()"),
        ("merge a group into the largest person", f"type({field}, 'Relative 1')", "changed()"),
        ("undo the merge", undo, "changed()"),
        ("the largest person's page", f"location.hash = '#/people/{first}'", "$('.tile')"),
        ("", "key(document.body, 'a')", "changed()"),
        ("confirm the faces in view", "key(document.body, 'c')", "!$('[aria-selected=true]') && $('.profile').textContent && !before.includes($('.profile').textContent)"),
        ("", undo, "changed()"),
        ("", "key(document.body, 'r')", "$('dialog input')"),
        ("merge the two largest people", "type($('dialog input'), 'Relative 2')", merged % second),
        ("undo that merge", undo, "changed()"),
    ]  # fmt: skip


def report(data, work, rounds):
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        path = shutil.copy(family(data, work) / "library.db", scratch)
        with Library(path) as library:
            first, second, *_ = people = library.people()
        os.sync()
        browser = launch_chromium(playwright)
        page, started = (
            browser.new_page(viewport={"width": 1280, "height": 800}),
            time.perf_counter(),
        )
        with served(path) as address:
            page.goto(address)
            page.wait_for_selector(".person")
            start_up = time.perf_counter() - started
            for _ in range(rounds):
                for label, action, ready in _steps(first.id, second.id, photo=1):
                    script = _TIMED.replace("ACTION", action).replace("READY", ready)
                    times[label].append(page.evaluate(script))
                    while not label.startswith("search") and page.evaluate(_WAS_BUSY):
                        pass
    print(
        f"\nThe two largest people are in {first.photos:,} and {second.photos:,} photos, and the "
        f"largest unnamed group in {people[NAMED].photos}. `mien serve` to its first page: {start_up:.1f} s.\n"
    )
    print("| step | median ms | slowest |\n| --- | --- | --- |")
    for label, each in times.items():
        if label:
            print(f"| {label} | {statistics.median(each):.0f} | {max(each):.0f} |")
