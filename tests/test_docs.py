"""The manual is held to the product: its examples run or parse, and its links lead somewhere."""

import inspect
import re
import shlex
from pathlib import Path

import pytest
from distributed import LocalCluster
from PIL import Image, ImageOps
from pillow_heif import from_pillow
from typer.main import get_command

import mien
from mien.cli.app import app
from tests.support import EXAMPLES, ROOT

README, CLUSTER = ROOT / "README.md", ROOT / "docs/cluster.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
MIEN = get_command(app)


def commands(command=MIEN, words="mien"):
    if not hasattr(command, "commands"):
        yield words
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{words} {name}")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def shell_lines(page):
    """What follows `mien` on each line of a page's shell examples."""
    script = "".join(blocks(page, "sh")).replace("\\\n", " ")
    lines = re.findall(r"(?:^|-m )mien (.*)", script, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def resolve(words):
    """The command that the first words name, and the other words."""
    command = MIEN
    while hasattr(command, "commands") and words and words[0].isalpha() and words[0].islower():
        command, words = command.commands[words[0]], words[1:]
    return command, words


def parse(words):
    """Raises for a wrong verb, option, value or number of arguments, and runs nothing."""
    command, rest = resolve(words)
    assert not hasattr(command, "commands"), words
    # A pack's file would be opened as it is parsed.
    command.make_context("mien", ["offline" if word == "my.onnx" else word for word in rest])


@pytest.mark.parametrize("words", list(commands()))
def test_every_command_is_documented_with_an_example_that_parses(words):
    assert f"`{words}" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    command, _ = resolve(words.split()[1:])
    [example] = re.findall(rf"Example: ({words}.*)", inspect.getdoc(command.callback))
    parse(shlex.split(example)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_shell_examples_parse(page):
    for words in shell_lines(page):
        parse(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_text_have_the_options_that_it_names(page):
    for line in re.findall(r"`mien ([a-z][^`]*)`", page.read_text(encoding="utf-8")):
        command, _ = resolve(line.split())
        options = {name for parameter in command.params for name in parameter.opts}
        assert set(re.findall(r"(?<=[\s\[])--?[a-z][\w-]*", line)) <= options, line


@pytest.mark.parametrize(
    "line", ["srot a", "sort", "sort a --into b", "compare a b c", "train a -o b --recipe c"]
)
def test_a_wrong_example_would_be_noticed(line):
    with pytest.raises(Exception, match=r"srot|paths|PATH|--into|extra argument|recipe"):
        parse(line.split())


def test_the_readmes_sorting_and_naming_lines_run(run):
    photo = ImageOps.mirror(Image.open(EXAMPLES / "obama-2.jpg"))
    from_pillow(ImageOps.contain(photo, (400, 400))).save("party.heic")
    printed = {
        words[0]: run(*(EXAMPLES if word == "~/Pictures" else word for word in words)).stdout
        for words in shell_lines(README)
        if words[0] in ("sort", "people", "identify")
    }
    assert len(list(Path("people/Person 1").iterdir())) == 3
    assert "Ada Lovelace at" in printed["identify"] and Path("named.jpg").exists()


def test_the_python_examples_run(capsys):
    Path("examples").symlink_to(ROOT / "examples")
    for page in PAGES:
        assert not blocks(page, "py"), "write `python`, so that the example runs"
        for code in blocks(page, "python") if page != CLUSTER else ():
            exec(code, {})
    assert "Barack Obama (" in capsys.readouterr().out


def test_the_cluster_example_runs():
    [code] = blocks(CLUSTER, "python")
    here = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=1, processes=False, scheduler_kwargs={"dashboard": False}, **here
    ) as local:
        code, addresses = re.subn(r"tcp://[\w.:]+", local.scheduler_address, code)
        assert addresses == 1
        exec(code.replace('"/mnt/photos"', repr(str(EXAMPLES))), {})
    with mien.Library("family.db") as library:
        assert max(person.photos for person in library.people()) == 3


def test_the_example_filter_fits_the_folder_that_new_makes(run):
    Image.new("RGBA", (300, 100), "red").save("moustache.png")
    run("filter", "--new", "moustache.png")
    [toml] = blocks(ROOT / "docs/filters.md", "toml")
    Path("moustache/filter.toml").write_text(toml)
    pixels = mien.filter_photo(EXAMPLES / "hopper.jpg", "./moustache")
    assert tuple(pixels[260, 268]) == (255, 0, 0)  # above her lips


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = (page.parent / file if file else page).read_bytes().lower()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n".encode() in target, (file, anchor)
