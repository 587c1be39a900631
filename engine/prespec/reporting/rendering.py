"""Write a page as HTML or as Markdown. Figures are embedded as images, in which nothing can run or be fetched."""

import re
from base64 import b64encode
from collections.abc import Iterator
from importlib.resources import files

from prespec.analyses.drawing import Picture
from prespec.reporting.content import Block, Cell, Code, Commands, Gallery, Grid, Heading, Judged, Mark, Page
from prespec.syntax.markdown import code, plain
from prespec.version import VERSION

_SIGNATURE = "<!-- prespec report -->\n"
"""How an earlier report is told from a file that must not be replaced."""
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _source(picture: Picture) -> str:
    return f"data:image/svg+xml;base64,{b64encode(picture.svg.encode()).decode()}"


def as_html(page: Page) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"source": _source, "kind": lambda block: type(block).__name__}
    template = environment.from_string(files("prespec.reporting").joinpath("page.html").read_text("utf-8"))
    return _SIGNATURE + _UNSEEN.sub(" ", template.render(page=page, version=VERSION)) + "\n"


def as_markdown(page: Page) -> str:
    images: list[str] = []
    parts = [f"# {plain(page.name)}", plain(page.question or "")]
    if page.warning:
        parts.append(f"> **NOT PRESPECIFIED.** {plain(page.warning)}")
    parts += [f"{_cell(page.state)}. {plain(page.reason)}", plain(page.standing)]
    for chapter in page.chapters:
        parts += [f"## {plain(chapter.title)}", *(part for block in chapter.blocks for part in _block(block, images))]
    parts.append(f"Written by prespec {VERSION}.")
    parts += [f"[figure-{number}]: {source}" for number, source in enumerate(images, 1)]
    return _SIGNATURE + "\n" + "\n\n".join(filter(None, parts)) + "\n"


def _cell(cell: Cell) -> str:
    if isinstance(cell, Mark):
        return f"**{cell.sign} {plain(cell.text)}**"
    return code(cell.text, in_table=True) if isinstance(cell, Code) else plain(cell, in_table=True)


def _block(block: Block, images: list[str]) -> Iterator[str]:
    def image(picture: Picture) -> str:
        images.append(_source(picture))
        return f"![{plain(picture.alt)}][figure-{len(images)}]"

    match block:
        case str():
            yield plain(block)
        case Heading():
            yield f"### {plain(block.text)}"
        case Grid():
            yield block.title and f"**{plain(block.title)}**"
            header, *rows = (f"| {' | '.join(map(_cell, row))} |" for row in (block.header, *block.rows))
            yield "\n".join([header, "|---|" + ("--:|" if block.numeric else "---|") * (len(block.header) - 1), *rows])
            yield plain(block.note)
        case Judged():
            yield f"{_cell(block.mark)}: {plain(block.words)} {code(block.rule)}"
            yield "\n".join(f"- {plain(line)}" for line in (*block.found, block.warning) if line)
            yield from map(image, block.pictures)
        case Gallery():
            for picture in block.pictures:
                yield image(picture)
                yield f"**{plain(picture.title)}.** {plain(picture.caption)}"
        case Commands():
            yield "\n".join(f"    {part}" for line in block.lines for part in _UNSEEN.sub(" ", line).splitlines())
