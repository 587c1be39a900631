"""A stranger's text stays text, in a comment and in a runner's log, and the comment always fits."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from prespec.reviewing.comment import LIMIT, MARKER
from prespec.syntax.markdown import code, plain, prose
from study import PANEL, cli

GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])
NASTY = "@all #1 <img src=x> [a](//b) `` ``` </details> www.a.test :+1: $x$ 5%0A\n::error::x\r\n##[error]x\u2028::y"
PIECES = [*"`\\|*_~<>&![]()#@$:-+=. \n\ta1é", "<b>", "&amp;", "www.", "://", "1. ", "```", "    ", "__"]


def inline(markdown):
    return [child for token in GFM.parse(markdown) for child in token.children or ()]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip))
def test_any_text_renders_as_itself_in_a_paragraph_and_in_a_cell(text):
    for escape in (plain, code, prose):
        for markdown in (escape(text), f"| {escape(text, in_table=True)} |\n|-|"):
            parts = inline(markdown)
            assert {part.type for part in parts} <= {"text", "code_inline"}
            assert not any(re.search(r"@|#\d|://|www\.|\$", part.content) for part in parts if part.type == "text")
            shown, ignored = "".join(part.content for part in parts), r"[\s`]" if escape is prose else r"\s"
            assert re.sub(ignored, "", shown) == re.sub(ignored, "", text)


def test_spec_text_injects_nothing_into_any_format(locked):
    locked.append(f"amends: {{lock: '{locked.digest}', reason: {json.dumps(NASTY)}}}\n")
    locked.write("@team <b>,::x ##[a].yaml", f"prespec: 1\n{json.dumps(NASTY)}: 1\n")
    locked.write("other.yaml", "prespec: 1\nseed: [\n::error::x ##[error] ```\n")
    locked.sibling("new").append(f"post_hoc: {json.dumps(NASTY)}\n")
    out = {form: cli("review", locked.root, "--format", form).out for form in ("terminal", "github", "markdown")}
    assert all("<img" in text and "##[" not in text for text in out.values())
    assert "::" not in out["terminal"] + out["markdown"]
    for line in out["github"].splitlines()[:-1]:
        assert re.fullmatch(r"::(error|warning|notice) file=[^:,]+,line=\d+,title=[^:,]+::((?!::).)+", line)
    assert "5%250A" in out["github"]
    parts = inline(out["markdown"])
    assert {part.type for part in parts} <= {"text", "code_inline", "strong_open", "strong_close", "hardbreak"}
    assert not any(re.search(r"@|#1|www\.|:\+1:", part.content) for part in parts if part.type == "text")
    html = {token.content.strip() for token in GFM.parse(out["markdown"]) if token.type == "html_block"}
    assert html == {MARKER, "<details><summary>The rest of the plan</summary>", "</details>"}


def test_annotation_stands_on_the_changed_line(drafted):
    drafted.edit("0.70", "0.65")
    line = drafted.spec.read_text().splitlines().index("    - primary.auc >= 0.65") + 1
    assert cli("review", drafted.root, "--format", "github").out.startswith(f"::warning file=spec.yaml,line={line},")


def test_long_comment_is_cut_at_whole_items_and_keeps_the_worst(drafted, tmp_path):
    drafted.write("panel.csv", PANEL + "".join(f"{'遺伝子' * 20}{row},1,0.1\n" for row in range(600)))
    drafted.edit("0.70", "0.65")
    assert cli("review", drafted.root, "--markdown", tmp_path / "comment.md").code == 0
    text = (tmp_path / "comment.md").read_text(encoding="utf-8")
    assert LIMIT - 1000 < len(text.encode()) <= LIMIT
    assert text.startswith(MARKER)
    assert "**easier**" in text
    assert text.count("with direction +1\n") + int(re.search(r"(\d+) more items left out", text)[1]) == 600
