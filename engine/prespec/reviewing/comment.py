"""A review as one Markdown comment, which always fits, and in which a spec's text stays text."""

from collections.abc import Iterator

from prespec.errors import counted
from prespec.reviewing.findings import Review
from prespec.reviewing.outline import Item, footer, headline, outline
from prespec.syntax.markdown import prose

MARKER = "<!-- prespec review -->"
LIMIT = 65_535
"""GitHub's limit is in characters. We count bytes of UTF-8, which are never fewer."""
_FOLD = "\n<details><summary>The rest of the plan</summary>\n\n{}\n</details>\n"


def comment(review: Review) -> str:
    """Where not everything fits, the least grave items are left out whole, and counted."""
    start, end = f"{MARKER}\n## prespec: {headline(review)}\n", f"\n{prose(footer(review))}\n"
    sections = [(f"\n### {prose(title)}\n", items) for title, items in outline(review)]
    # Items of one rank take turns, so that one long spec does not crowd out the others.
    queue = sorted(
        (item.rank, position, at) for at, (_, items) in enumerate(sections) for position, item in enumerate(items)
    )
    room = LIMIT - len((start + end + _left_out(len(queue))).encode())
    kept: dict[int, list[int]] = {}
    for _, position, at in queue:
        title, items = sections[at]
        room -= len((_item(items[position]) + (title + _FOLD) * (at not in kept)).encode()) + 1
        if room < 0:
            break
        kept.setdefault(at, []).append(position)
    body = "".join(
        sections[at][0] + "".join(_section([sections[at][1][position] for position in sorted(kept[at])]))
        for at in sorted(kept)
    )
    missing = len(queue) - sum(map(len, kept.values()))
    return start + body + _left_out(missing) * bool(missing) + end


def _left_out(number: int) -> str:
    return f"\n**{counted(number, 'more item')} left out**, none graver than these. `prespec review` lists them all.\n"


def _section(items: list[Item]) -> Iterator[str]:
    listing = False
    for item in items:
        if not item.folded:
            yield "\n" * (not (listing and item.label)) + _item(item)
            listing = bool(item.label)
    if folded := "".join(_item(item) for item in items if item.folded):
        yield _FOLD.format(folded)


def _item(item: Item) -> str:
    if not item.label:
        return f"{prose(item.text)}\n"
    label = f"**{item.caption}**: " * bool(item.caption)
    lines = ["\\\n  ".join([f"- {label}{prose(item.text)}", *map(prose, item.notes)])]
    if item.excerpt:
        fence = "`" * (3 + max(line.count("`") for line in item.excerpt))
        lines += [f"  {line}" for line in (f"{fence}yaml", *item.excerpt, fence)]
    return "\n".join(lines) + "\n"
