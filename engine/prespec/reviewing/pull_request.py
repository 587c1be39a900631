"""The `review` command. It shows no sealed data, writes no record and opens no socket."""

import os
from pathlib import Path

from prespec.errors import UsageError
from prespec.reviewing.branch import Branch
from prespec.reviewing.findings import Objection, Review, SpecReview
from prespec.reviewing.pairing import changed_specs
from prespec.reviewing.projects import Projects
from prespec.reviewing.specs import review_spec, unmatched_locks
from prespec.spec.changes import WORST_FIRST
from prespec.spec.loading import PathLike
from prespec.syntax.direction import Direction

_KINDS = ("record", "unamended", "unmatched", "sealed", "invalid")


def review(path: PathLike = ".", *, base: str | None = None) -> Review:
    """Review every spec and record that changed in the repository at `path` since it left `base`.

    Uncommitted and untracked files count. `base` is by default the remote's default branch, else `main` or `master`,
    else `HEAD`. An objection is a finding, with `passed` false; only a base that cannot be used raises `UsageError`.
    """
    place = Path(os.path.realpath(path))
    if not place.exists():
        raise UsageError(f"there is no file or folder `{os.fspath(path)}`")
    branch = Branch.at(place, base)
    projects = Projects(branch)
    specs = [review_spec(pair, projects) for pair in changed_specs(projects)]
    specs += [found for root in projects.roots for found in unmatched_locks(root, projects, specs)]
    examined = [projects.examine(root) for root in projects.roots]
    objections = [objection for _, found in (*examined, *specs) for objection in found]
    return Review(
        base=branch.base,
        merge_base=branch.fork.commit,
        passed=not objections,
        objections=tuple(sorted(objections, key=lambda objection: _KINDS.index(objection.kind))),
        specs=tuple(spec for spec, _ in sorted(specs, key=lambda one: _gravity(*one))),
        projects=tuple(project for project, _ in examined),
    )


def _gravity(spec: SpecReview, objections: list[Objection]) -> tuple[int, bool, bool, str]:
    diffs = filter(None, (spec.against_lock, spec.against_nearest))
    found = (*spec.changes, *(change for diff in diffs for change in diff.changes))
    usual: Direction = "unknown" if spec.change in ("new", "removed", "unmatched") else "neutral"
    worst = min(map(WORST_FIRST.index, (usual, *(change.direction for change in found))))
    return worst, not objections, spec.prespecified is not False, spec.file
