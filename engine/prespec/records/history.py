"""What git remembers of `locks/`. It sees only the history of the current branch that this clone holds."""

from dataclasses import dataclass

from prespec.records.git import Git, GitError
from prespec.records.project import Project


@dataclass(frozen=True)
class GitHistory:
    added_in: dict[str, str]
    """Every file ever committed under `locks/`, from the project's root, with a commit that added it."""
    shallow: bool


def git_history(project: Project) -> GitHistory | None:
    """None outside a repository, or in one with no commit."""
    git = Git(project.root)
    try:
        log = git.text(
            *("-c", "log.showSignature=false", "log", "--full-history", "--diff-merges=separate", "--root"),
            *(
                "--no-renames",
                "--diff-filter=A",
                "--name-only",
                "--relative",
                "-z",
                "--format=%x01%h",
                "HEAD",
                "--",
                "locks",
            ),
        )
        shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    except GitError:
        return None
    added_in: dict[str, str] = {}
    for commit in log.split("\x01")[1:]:
        name, *paths = commit.split("\0")
        added_in |= {path.lstrip("\n"): name for path in paths if path.strip()}
    return GitHistory(added_in, shallow)
