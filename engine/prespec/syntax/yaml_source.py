"""Read YAML into mappings, lists and text, keeping where each part stands.

No scalar is given a type here, so `NO`, `007` and `5e-8` reach the models as they were written. Tags and repeated
keys are refused. Anchors and `<<` work, up to a limit on what they expand to.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import yaml

from prespec.errors import Diagnostic, SpecError
from prespec.syntax.model import Null, tidy

MAX_DEPTH = 40
MAX_NODES = 200_000
MAX_CHARACTERS = 10_000_000

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")  # all that YAML counts
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_PASTED_SPACE = re.compile("^ *-?[\xa0\u202f]|^[^:#]*:[\xa0\u202f]")
_CURLY_QUOTED = re.compile("[\u201c-\u201e][^\u201c-\u201e]*[\u201c\u201d]?|\u2018[^\u2018\u2019]*\u2019?")
_BEFORE_TEXT = re.compile(r"""(&\S+\s*)?([|>].*|["'])?""")


@dataclass
class _Node:
    """A value, its place counted from 0, and what it would weigh with its aliases expanded."""

    line: int
    column: int
    value: Any
    quoted: bool = False
    children: dict[str | int, "_Node"] = field(default_factory=dict)
    keys: dict[str | int, "_Node"] = field(default_factory=dict)
    nodes: int = 1
    characters: int = 0
    depth: int = 0

    def adopt(self, key: str | int, child: "_Node") -> None:
        self.children[key] = child
        self.nodes += child.nodes
        self.characters += child.characters + len(str(key))
        self.depth = max(self.depth, child.depth + 1)


class YamlSource:
    """One parsed document. Raises `SpecError` if the text is not YAML that a spec may use."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self._lines = _LINE_BREAK.split(_UNPRINTABLE.sub("\ufffd", text))
        if found := _UNPRINTABLE.search(text):
            before = _LINE_BREAK.split(text[: found.start()])
            message = f"a spec cannot hold the unprintable character U+{ord(found[0]):04X}"
            self._refuse("S001", message, "delete it", len(before) - 1, len(before[-1]))
        self._anchors: dict[str, _Node] = {}
        self._repeats: list[Diagnostic] = []
        self._parsed = 0
        try:
            self._root = self._document(yaml.parse(text, Loader=_LOADER))
        except yaml.YAMLError as error:
            self._refuse_syntax(error)
        if self._repeats:
            raise SpecError(self._repeats)
        self.data: Any = self._root.value

    def locate(self, diagnostic: Diagnostic) -> Diagnostic:
        """Give a diagnostic the position of its place, or of the nearest part around it that was written."""
        node, key, found = self._root, None, True
        for part in diagnostic.place:
            if isinstance(node.value, str):  # a short form has no inner keys
                break
            if isinstance(node.value, list) and isinstance(part, str) and part in node.value:
                part = node.value.index(part)  # a list that stands for a mapping
            if not (found := part in node.children):
                break
            node, key = node.children[part], node.keys.get(part)
        text = found and isinstance(node.value, str) and node.value != ""
        if key is not None and (diagnostic.at_key or not text):
            return self._at(diagnostic, key.line, key.column)
        if text and diagnostic.offset:
            return self._at(diagnostic, *self._inside(node, diagnostic.offset))
        return self._at(diagnostic, node.line, node.column)

    def _inside(self, node: _Node, offset: int) -> tuple[int, int]:
        """Where a character of a text was written. Folding changes white space only, so the others are counted."""
        left = len("".join(node.value[:offset].split()))
        opening = _BEFORE_TEXT.match(self._lines[node.line], node.column)
        start, past_end = opening.end() if opening else node.column, not node.value[offset:].strip()
        for line in range(node.line, len(self._lines)):
            for word in re.compile(r"\S+").finditer(self._lines[line], start if line == node.line else 0):
                if left < len(word[0]) + past_end:
                    return line, word.start() + left
                left -= len(word[0])
        return node.line, node.column

    def _at(self, diagnostic: Diagnostic, line: int, column: int) -> Diagnostic:
        line = min(line, len(self._lines) - 1)
        source = self._lines[line]
        return replace(diagnostic, file=self.file, line=line + 1, column=min(column, len(source)) + 1, source=source)

    def _refuse(self, code: str, message: str, help: str | None, line: int = 0, column: int = 0) -> NoReturn:
        raise SpecError([self._at(Diagnostic(code, message, help=help), line, column)]) from None

    def _refuse_syntax(self, error: yaml.YAMLError) -> NoReturn:
        if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
            self._refuse("S001", "this file holds characters that YAML does not allow", "save it as plain text")
        mark, help, problem, context = error.problem_mark, None, error.problem or "", error.context or ""
        line = self._lines[min(mark.line, len(self._lines) - 1)]
        if "nesting" in problem:  # the parser reads ahead, and may reach its own limit before we reach ours
            self._refuse_depth(mark.line, mark.column)
        if "quoted scalar" in context and "escape" not in problem and "hex" not in problem and error.context_mark:
            mark, problem = error.context_mark, "this quote is never closed"
        elif "quoted scalar" in context:
            help = "a backslash is special inside double quotes; use single quotes"
        elif "flow" in context and line[mark.column : mark.column + 1] == "[":
            help = "inside [ ] or { }, text with brackets needs quotes; or write one item a line, each after `- `"
        elif line.startswith("```"):
            help = "delete the lines of backticks, which were pasted with the spec"
        elif pasted := [at for at, near in enumerate(self._lines[: mark.line + 1], 1) if _PASTED_SPACE.search(near)]:
            help = f"line {pasted[0]} has a no-break space, which YAML takes for text; replace it with a plain one"
        elif "\t" in line[: mark.column + 1]:
            help = "indent with spaces, not tabs"
        elif "mapping values" in problem:
            help = "check the indentation here and on the line above; text that holds `: ` needs quotes"
        elif error.context_mark is not None:
            help = f"check the indentation, brackets and quotes from line {error.context_mark.line + 1} on"
        self._refuse("S001", f"this is not valid YAML: {problem}", help, mark.line, mark.column)

    def _refuse_depth(self, line: int, column: int) -> NoReturn:
        self._refuse("S004", f"this is nested more than {MAX_DEPTH} deep", None, line, column)

    def _document(self, events: Iterator[Any]) -> _Node:
        next(events)
        if isinstance(next(events), yaml.StreamEndEvent):
            self._refuse("S001", "this file is empty", "a spec starts with `prespec: 1`")
        root = self._node(next(events), events, 0)
        next(events)
        if not isinstance(after := next(events), yaml.StreamEndEvent):
            self._refuse("S001", "a second document starts here", "a file holds one spec", after.start_mark.line)
        return root

    def _node(self, event: Any, events: Iterator[Any], depth: int) -> _Node:
        node = _Node(event.start_mark.line, event.start_mark.column, None)
        where = node.line, node.column
        self._parsed += 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                help = f"mark an earlier part with `&{event.anchor}`, or quote this if it is text"
                self._refuse("S001", f"`*{event.anchor}` refers to nothing that ends before it", help, *where)
            return self._anchors[event.anchor]
        if event.tag is not None:
            self._refuse("S003", "YAML tags are not allowed in a spec", "quote text that starts with `!`", *where)
        self._check_limits(node, depth)
        if isinstance(event, yaml.ScalarEvent):
            if not event.style and _CURLY_QUOTED.fullmatch(event.value):
                help = 'write straight ones, `"`; if they are part of the text, put straight ones around them'
                self._refuse("S001", "YAML does not take curly quotes for quotes", help, *where)
            nothing = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            node.value = Null(event.value) if nothing else event.value
            node.quoted, node.characters = bool(event.style), len(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                node.adopt(len(node.children), self._node(item, events, depth + 1))
                self._check_limits(node, depth)
            node.value = [child.value for child in node.children.values()]
        else:
            self._fill_mapping(node, events, depth)
        if event.anchor is not None:
            self._anchors[event.anchor] = node
        return node

    def _fill_mapping(self, node: _Node, events: Iterator[Any], depth: int) -> None:
        merged: list[_Node] = []
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            key, child = self._node(event, events, depth + 1), self._node(next(events), events, depth + 1)
            if not isinstance(key.value, str):
                self._refuse("S001", "a key must be text", "quote it", key.line, key.column)
            if not key.quoted and key.value[:1].isspace():
                help = "it was pasted with no-break spaces; indent with plain ones"
                self._refuse("S001", "YAML does not see this line's indentation", help, key.line, key.column)
            name = tidy(key.value)
            if name == "<<" and not key.quoted:
                if merged:
                    self._refuse("S002", "`<<` is given twice", "write `<<: [*first, *second]`", key.line, key.column)
                merged = list(child.children.values()) if isinstance(child.value, list) else [child]
                if not all(isinstance(other.value, dict) for other in merged):
                    self._refuse("S001", "`<<` merges mappings only", "write `<<: *anchor`", key.line, key.column)
            elif name in node.keys:
                help = f"it is first given on line {node.keys[name].line + 1}; keep one"
                self._repeats.append(
                    self._at(Diagnostic("S002", f"`{name}` is given twice", help=help), key.line, key.column)
                )
            else:
                node.keys[name] = key
                node.adopt(name, child)
            self._check_limits(node, depth)
        for other in merged:
            self._parsed += len(other.keys)
            for inherited in [name for name in other.keys if name not in node.keys]:
                node.keys[inherited] = other.keys[inherited]
                node.adopt(inherited, other.children[inherited])
            self._check_limits(node, depth)
        node.value = {name: child.value for name, child in node.children.items()}

    def _check_limits(self, node: _Node, depth: int) -> None:
        if depth + node.depth > MAX_DEPTH:
            self._refuse_depth(node.line, node.column)
        if max(node.nodes, self._parsed) > MAX_NODES or node.characters > MAX_CHARACTERS:
            limit = f"with its aliases expanded, a spec may hold {MAX_NODES:,} values and {MAX_CHARACTERS:,} characters"
            self._refuse("S004", "this spec is too large", limit, node.line, node.column)
