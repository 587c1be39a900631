"""The events of the ledger. Each is one immutable file, named by its digest, that names the latest events before it."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from prespec.records.base import Part, Record, Sha256
from prespec.records.results import Reason, Verdict

RemoteName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")]


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class BaseEvent(Record):
    schema_name = "event"
    canonical = True

    parents: tuple[Sha256, ...] = Field(description="The latest events known when this one was made.")
    time: str = Field(default_factory=now, description="By the writer's clock. Order never rests on it.")
    name: str = Field(description="The name of the spec concerned.")


class WitnessAt(Part):
    remote: RemoteName = Field(description="The name of a git remote.")
    branch: str = Field(pattern=r"^prespec/witness(-[0-9a-f]{12})?$", description="The project's branch there.")


class SealedFile(Part):
    path: str = Field(description="Where the spec expects it, from the project's root.")
    sha256: Sha256 | None = Field(description="Its pin.")


class Locked(BaseEvent):
    """A spec was locked."""

    kind: Literal["lock"] = Field("lock", description="The event's kind.")
    lock: Sha256 = Field(description="The lock's digest.")
    spec: str = Field(description="The spec's file, from the project's root.")
    amends: Sha256 | None = Field(description="The lock that this one retires.")
    reason: str | None = Field(description="Why it does.")
    witness: WitnessAt | None = Field(description="Where its events are witnessed.")
    sealed: dict[str, SealedFile] = Field(description="Its sealed datasets.")
    opened: dict[str, Sha256] = Field(description="The files of its open datasets, which count as opened from now on.")


class Touched(BaseEvent):
    """Sealed data were touched outside a run. A look does not show the result; an opening can."""

    kind: Literal["look", "opening"] = Field(description="The event's kind.")
    command: str = Field(description="The command that touched them.")
    lock: Sha256 | None = Field(description="The lock concerned, if any.")
    data: dict[str, Sha256] = Field(description="The digest of each file.")


class Claimed(BaseEvent):
    """A lock's one run began, on these exact bytes."""

    kind: Literal["claim"] = Field("claim", description="The event's kind.")
    lock: Sha256 = Field(description="The lock being run.")
    data: dict[str, Sha256] = Field(description="The digest of each sealed file.")
    nonce: str = Field(description="Random, so that no two claims are the same event.")


class Resumed(BaseEvent):
    """An interrupted run was taken up again by the checkout that began it."""

    kind: Literal["resume"] = Field("resume", description="The event's kind.")
    lock: Sha256 = Field(description="The lock being run.")
    claim: Sha256 = Field(description="The claim.")


class Decided(BaseEvent):
    """A claim was closed with a verdict."""

    kind: Literal["verdict"] = Field("verdict", description="The event's kind.")
    lock: Sha256 = Field(description="The lock that was run.")
    claim: Sha256 = Field(description="The claim.")
    verdict: Verdict = Field(description="The verdict.")
    reason: Reason | None = Field(description="Why it is INCONCLUSIVE.")
    note: str | None = Field(None, description="The reason given to `abandon`.")
    prespecified: bool = Field(description="As in the result.")
    result: Sha256 = Field(description="The digest of `result.json`.")
    recipe: Sha256 = Field(description="The digest of `recipe.json`.")


class Stamped(BaseEvent):
    """A time-stamping authority vouched that a lock or a verdict existed."""

    kind: Literal["timestamp"] = Field("timestamp", description="The event's kind.")
    lock: Sha256 = Field(description="The lock concerned.")
    subject: Sha256 = Field(description="The digest of what was stamped: `lock.json`, or the verdict event.")
    reply: str = Field(description="The authority's RFC 3161 reply, byte for byte, in base 64.")


Event = Locked | Touched | Claimed | Resumed | Decided | Stamped

_MODELS: dict[Any, type[Event]] = {
    "lock": Locked,
    "look": Touched,
    "opening": Touched,
    "claim": Claimed,
    "resume": Resumed,
    "verdict": Decided,
    "timestamp": Stamped,
}


def parse_event(content: bytes, name: str) -> Event:
    document = BaseEvent.checked(content, name)
    return _MODELS[document["kind"]].model_validate(document)
