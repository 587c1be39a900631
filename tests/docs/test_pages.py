"""The manual does what it shows, names every command and error code, and links only to what exists."""

import re
import shutil
import tomllib

import click
import pytest

from pages import FENCE, PAGES, ROOT, Reader, runnable
from prespec.analyses.registry import ANALYSES
from prespec.cli.main import commands


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """A reader who starts in a clone."""
    shutil.copytree(ROOT / "specs", tmp_path / "clone" / "specs")
    monkeypatch.chdir(tmp_path / "clone")
    return Reader()


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=name_of)
def test_page_does_what_it_shows(page, reader):
    reader.follow(text_of(page))


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("console\n$ prespec --version\nanother program", "but prints"),
        ("console\n$ prespec validate absent.yaml\n...", "exit code 2 is not shown"),
        ("console\n$ prespec validate absent.yaml\n...\n$ echo $?\n3", "but prints"),
        ("pycon\n>>> 1 + 1\n3", "Expected"),
    ],
)
def test_page_that_shows_something_else_is_caught(block, complaint, reader):
    with pytest.raises(AssertionError, match=complaint):
        reader.follow(f"```{block}\n```\n")


@pytest.mark.parametrize("name", commands.commands)
def test_command_has_a_section_that_names_its_options(name):
    section = re.search(rf"^## `{name}`\n(.*?)(?=^## |\Z)", text_of("docs/commands.md"), re.MULTILINE | re.DOTALL)
    assert section
    options = {flag for one in commands.commands[name].params if isinstance(one, click.Option) for flag in one.opts}
    usage = FENCE.search(section[1])["body"]
    assert set(re.findall(r"--[\w-]+", usage)) == options


def test_error_codes_are_those_of_the_source():
    source = "".join(map(text_of, ROOT.glob("engine/**/*.py")))
    listed = re.findall(r"^\| (S\d{3}) ", text_of("docs/errors.md"), re.MULTILINE)
    assert listed == sorted(set(re.findall(r'"(S\d{3})"', source)))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", text_of(page)))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"\]\(.*?\)|[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_readme_links_to_every_page_of_the_manual():
    linked = set(re.findall(r"\]\((docs/[^)#]*)", text_of("README.md")))
    assert linked == set(map(name_of, ROOT.glob("docs/**/*.md")))


def test_readme_starts_as_it_says(reader):
    [start] = re.findall(r"^prespec init [^#]*", text_of("README.md"), re.MULTILINE)
    assert reader.execute(start)[0] == 0
    assert reader.execute(f"prespec validate {start.split()[2]}")[0] == 0


def test_architecture_shows_the_floors_that_are_enforced():
    layers = tomllib.loads(text_of("pyproject.toml"))["tool"]["importlinter"]["contracts"][0]["layers"]
    floors, rest = text_of("docs/architecture.md").split("## The path of a run")
    shown = re.findall(r"^\| `(.*?)` \|", floors, re.MULTILINE)
    assert [floor.replace("`, `", " | ") for floor in shown] == layers
    for module in re.findall(r"`(\w+/\w+\.py)`", rest):
        assert (ROOT / "engine/prespec" / module).is_file()


@pytest.mark.parametrize("kind", ANALYSES.homes)
def test_kind_has_a_page_that_says_how_it_differs(kind):
    assert "\n## Differences from " in text_of(f"docs/kinds/{kind}.md")
