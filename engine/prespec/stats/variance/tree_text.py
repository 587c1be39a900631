"""Read the text of a prior tree. Syntax only: whether the names make a tree is settled in `trees`.

    tree = item {";" item} [";"]
    item = name "=" "(" name "," name {"," name} ")"  |  "(" name ")"

White space between tokens is ignored. Brackets do not nest, so nothing here recurses.
"""

import re
from dataclasses import dataclass

from prespec.errors import ParseError

MAX_LENGTH = 20_000
"""Characters in a tree's text."""
MAX_NODES = 200
"""Components and splits together."""
NAME = re.compile(r"\w[\w.-]*")

_TOKEN = re.compile(rf"{NAME.pattern}|\S")
_FORM = "write a split as `s1 = (a, b)` and a lone component as `(a)`, with `;` between items"


@dataclass(frozen=True)
class Item:
    """A split as it was written, or a singleton, which has no `name` and one child."""

    name: str | None
    children: tuple[str, ...]
    offset: int = 0


def parse_tree(text: str) -> tuple[Item, ...]:
    """The items of a tree, in the order written. At most `MAX_LENGTH` characters and `MAX_NODES` names."""
    if len(text) > MAX_LENGTH:
        raise ParseError(f"a tree may have at most {MAX_LENGTH:,} characters", offset=MAX_LENGTH)
    reader = _Reader(text)
    items = [reader.item()]
    while reader.token:
        reader.expect(";")
        if reader.token:
            items.append(reader.item())
    return tuple(items)


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.finditer(text)
        self._end = len(text.rstrip())
        self._names: set[str] = set()
        self._advance()

    def item(self) -> Item:
        offset, name = self.offset, None
        if self.token != "(":
            name = self._name()
            self.expect("=")
        self.expect("(")
        children = [self._name()]
        while self.token == ",":
            self._advance()
            children.append(self._name())
        self.expect(")")
        if name is None and len(children) > 1:
            raise ParseError("a split needs a name", _FORM, offset=offset)
        if name is not None and len(children) == 1:
            raise ParseError(f"the split `{name}` needs at least two children", _FORM, offset=offset)
        return Item(name, tuple(children), offset)

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self._unexpected(f"`{token}`")
        self._advance()

    def _name(self) -> str:
        name = self.token
        if not NAME.fullmatch(name):
            raise self._unexpected("a name")
        self._names.add(name)
        if len(self._names) > MAX_NODES:
            raise ParseError(f"a tree may have at most {MAX_NODES} components and splits", offset=self.offset)
        self._advance()
        return name

    def _advance(self) -> None:
        match = next(self._tokens, None)
        self.token: str = match.group() if match else ""
        self.offset: int = match.start() if match else self._end

    def _unexpected(self, wanted: str) -> ParseError:
        shown = self.token[:40] if self.token.isprintable() else ascii(self.token)
        found = f"`{shown}`" if self.token else "the end of the tree"
        return ParseError(f"expected {wanted}, found {found}", _FORM, offset=self.offset)
