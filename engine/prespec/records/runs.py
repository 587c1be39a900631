"""A run's folder: its result and its recipe, committed with the verdict event that names both."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from prespec.errors import ChangedError
from prespec.records.base import bare, digest_of, stored_json
from prespec.records.events import Decided
from prespec.records.project import Project
from prespec.records.recipes import Recipe
from prespec.records.results import OtherLock, Result
from prespec.records.shelf import RESTORE, entries, read_record
from prespec.records.writer import Entry


@dataclass(frozen=True)
class StoredRun:
    result: Result
    recipe: Recipe


def verdict_entry(
    result: Result, recipe_for: Callable[[str], Recipe], parents: tuple[str, ...], note: str | None = None
) -> Entry:
    """`recipe_for` is given the result's digest."""
    result_bytes = result.to_bytes()
    recipe = recipe_for(digest_of(result_bytes))
    recipe_bytes = recipe.to_bytes()
    assert result.verdict is not None
    event = Decided(
        parents=parents,
        name=result.name,
        lock=recipe.lock,
        claim=recipe.claim,
        verdict=result.verdict,
        reason=result.reason,
        note=note,
        prespecified=result.prespecified,
        result=recipe.result,
        recipe=digest_of(recipe_bytes),
    )
    return Entry(event, {"result.json": result_bytes, "recipe.json": recipe_bytes})


def read_run(project: Project, decided: Decided) -> tuple[bytes, bytes]:
    """The bytes of a result and a recipe. Raises `ChangedError` unless the folder holds just what its event names."""
    folder, shown = project.run_folder(decided.claim), f"locks/runs/{bare(decided.claim)}"
    if added := [name for name in entries(folder) if name not in ("result.json", "recipe.json", "events")]:
        raise ChangedError(f"{shown}/{added[0]} was added: it is no part of the run", RESTORE)
    return (
        read_record(folder / "result.json", decided.result, f"{shown}/result.json"),
        read_record(folder / "recipe.json", decided.recipe, f"{shown}/recipe.json"),
    )


def open_run(project: Project, decided: Decided) -> StoredRun:
    result, recipe = read_run(project, decided)
    shown = f"locks/runs/{bare(decided.claim)}"
    return StoredRun(_result(result, f"{shown}/result.json"), Recipe.from_bytes(recipe, f"{shown}/recipe.json"))


@lru_cache(maxsize=2**14)
def _other_lock(**fields: str) -> OtherLock:
    return OtherLock(**fields)


def _result(content: bytes, name: str) -> Result:
    """Every result lists every other lock, so each distinct entry is validated once and not once per result."""
    document = stored_json(content, name)
    try:
        others = tuple([_other_lock(**fields) for fields in document["history"]["other_locks"]])
    except (KeyError, TypeError, ValueError):
        others = ()
    if not others:
        return Result.from_document(document, name)
    document["history"]["other_locks"] = []
    result = Result.from_document(document, name)
    return result.model_copy(update={"history": result.history.model_copy(update={"other_locks": others})})
