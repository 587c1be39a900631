"""A review as GitHub workflow commands, which put each finding beside its line. The runner shows the first few."""

from collections.abc import Iterator

from prespec.reviewing.findings import Review
from prespec.reviewing.outline import chances, footer, headline, inert

_TITLES = {"easier": "Easier to PASS", "unknown": "May be easier to PASS", "harder": "Harder to PASS"}


def annotations(review: Review) -> str:
    return "\n".join([*_commands(review), f"prespec: {headline(review)} {footer(review)}"]) + "\n"


def _commands(review: Review) -> Iterator[str]:
    for one in review.objections:
        lines = [one.message, *filter(None, [one.help]), *(one.excerpt.split("\n") if one.excerpt else ())]
        yield _command("error", "prespec objects", one.file, one.line, *lines)
    for spec in review.specs:
        if spec.not_prespecified_because:
            yield _command("warning", "Not prespecified", spec.file, None, spec.not_prespecified_because)
        found = dict.fromkeys(spec.changes, "")
        for change in spec.against_lock.changes if spec.against_lock else ():
            found.setdefault(change, ", against its lock")
        for change in spec.against_nearest.changes if spec.against_nearest else ():
            if change.direction == "easier":
                found.setdefault(change, ", against another lock on the same data")
        for change, against in found.items():
            level = "warning" if change.direction in ("easier", "unknown") else "notice"
            title = _TITLES.get(change.direction, "Changed") + against
            yield _command(level, title, spec.file, change.line, change.sentence)
        if spec.rehearsal:
            lines = [line for item in chances(spec.rehearsal) for line in (item.text, *item.notes)]
            level, title = ("warning", "Stale rehearsal") if spec.rehearsal.stale else ("notice", "Rehearsal")
            yield _command(level, title, spec.file, None, *lines)
        for warning in spec.warnings:
            yield _command("warning", warning.code, spec.file, warning.line, warning.message)


def _command(level: str, title: str, file: str, line: int | None, *lines: str) -> str:
    given = {"file": inert(file), "line": str(line or 1), "title": title}
    properties = (f"{key}={_escaped(text).replace(':', '%3A').replace(',', '%2C')}" for key, text in given.items())
    return f"::{level} {','.join(properties)}::{'%0A'.join(_escaped(inert(text)) for text in lines)}"


def _escaped(text: str) -> str:
    """`inert` has left no line break to escape."""
    return text.replace("%", "%25")
