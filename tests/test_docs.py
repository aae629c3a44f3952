import re
from pathlib import Path

import pytest

from mien.cli.app import app
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(group, words="mien"):
    for command in group.registered_commands:
        yield f"{words} {command.name or command.callback.__name__}", command.callback
    for inner in group.registered_groups:
        yield from commands(inner.typer_instance, f"{words} {inner.name}")


@pytest.mark.parametrize(("words", "function"), list(commands(app)))
def test_every_command_is_documented_with_an_example(words, function):
    assert f"`{words}" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert f"Example: {words}" in function.__doc__


def test_the_python_examples_run(capsys):
    Path("examples").symlink_to(ROOT / "examples")
    for page in PAGES:
        for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            exec(code, {})
    assert "Barack Obama (" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = (page.parent / file if file else page).read_bytes().lower()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n".encode() in target, (file, anchor)
