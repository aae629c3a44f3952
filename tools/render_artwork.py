"""Renders each shipped filter's SVG to the PNG beside it. It needs the dev extra and Chromium.

The SVGs are drawn on the average face, whose outer eye corners are at (-24, 34) and (24, 34).
"""

import re
import shutil

from PIL import Image
from playwright.sync_api import sync_playwright

from mien.effects.filter_files import ARTWORK

PIXELS_A_UNIT = 6

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    for source in sorted(ARTWORK.glob("*/*.svg")):
        box = re.search(r'viewBox="(.*?)"', source.read_text(encoding="utf-8"))[1].split()
        width, height = (int(side) * PIXELS_A_UNIT for side in box[2:])
        page.set_viewport_size({"width": width, "height": height})
        page.goto(source.as_uri())
        page.screenshot(path=(png := source.with_suffix(".png")), omit_background=True)
        Image.open(png).save(png, optimize=True)
