"""The `timestamp` command, and the check of recorded timestamps that `verify` makes.

A timestamp shows that a lock or a verdict existed by some time. It cannot show that nobody had seen the data by then.
"""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from prespec.audit.evidence import Finding
from prespec.audit.exporting import write_export
from prespec.audit.matching import Match, find_lock
from prespec.errors import UsageError, counted
from prespec.records import timestamps
from prespec.records.base import Part, short
from prespec.records.events import Stamped
from prespec.records.ledger import Ledger
from prespec.records.timestamps import Token, TokenError
from prespec.records.writer import Entry, Writer
from prespec.spec.loading import PathLike

Of = Literal["lock", "verdict"]
Roots = PathLike | Sequence[PathLike]


class Timestamp(Part):
    name: str
    lock: str
    of: Of
    subject: str
    """The digest that the authority signs: that of `lock.json`, or of the verdict event."""
    request: str | None = None
    """The request file, if one was written. Then nothing is stamped yet."""
    time: str | None = None
    authority: str | None = None
    """As the reply has it. Only `verify`, given roots, says whether to believe it."""
    created: bool = False
    """Whether an event was added to the ledger."""


def timestamp(
    spec: PathLike,
    *,
    of: Of | None = None,
    url: str | None = None,
    request: PathLike | None = None,
    reply: PathLike | None = None,
) -> Timestamp:
    """Have an RFC 3161 authority stamp a spec's verdict, or its lock if there is no verdict yet. `of` chooses.

    Give one of `url`, the authority's address; `request`, a file to write and carry to an authority; or `reply`, the
    file that came back. The authority learns nothing but a digest.
    """
    if sum(route is not None for route in (url, request, reply)) != 1:
        help = "there is no default authority: `--url` asks one, and the other two do it by files"
        raise UsageError("give exactly one of `--url`, `--request` and `--reply`", help)
    timestamps.require_library()
    match = find_lock(spec)
    subjects = _subjects(match, of)
    subject = next(iter(subjects))
    about = {"name": match.locked.name, "lock": match.locked.lock}
    if request is not None:
        write_export(match.project, request, timestamps.request_for(subject, _file_nonce(subject)))
        return Timestamp(**about, of=subjects[subject], subject=subject, request=os.fspath(request))
    if reply is not None:
        nonces = {digest: _file_nonce(digest) for digest in subjects}  # the run may have come since the request
        content = _read(reply, timestamps.MOST_BYTES + 1)
    else:
        nonces = {subject: timestamps.nonce_from(os.urandom(16))}
        content = timestamps.ask(str(url), timestamps.request_for(subject, nonces[subject]))
    token, authority = _accepted(content, nonces)
    encoded = base64.b64encode(content).decode()

    def stamp(ledger: Ledger) -> Entry | None:
        event = Stamped(parents=ledger.heads, **about, subject=token.imprint, reply=encoded)
        known = [(old.lock, old.subject, old.reply) for old in ledger.events.values() if isinstance(old, Stamped)]
        return None if (event.lock, event.subject, event.reply) in known else Entry(event)

    _, added = Writer(match.project, match.locked.witness).append(stamp)
    return Timestamp(
        **about,
        of=subjects[token.imprint],
        subject=token.imprint,
        time=token.shown_time,
        authority=authority,
        created=added is not None,
    )


def _subjects(match: Match, of: Of | None) -> dict[str, Of]:
    """What may be stamped, by digest, the default first."""
    if of not in (None, "lock", "verdict"):
        raise UsageError(f"`of` is `lock` or `verdict`, not `{of}`")
    subjects: dict[str, Of] = dict.fromkeys(match.ledger.verdicts[match.locked.lock], "verdict")
    if of == "verdict" and not subjects:
        raise UsageError(f"`{match.locked.name}` has no verdict to stamp", "run it first, or stamp `--of lock`")
    subjects[match.locked.lock] = "lock"
    return {digest: kind for digest, kind in subjects.items() if of in (None, kind)}


def _file_nonce(subject: str) -> bytes:
    """It follows from the subject, so that any checkout knows the reply. A replayed reply is only an earlier proof."""
    return timestamps.nonce_from(subject.encode())


def _read(file: PathLike, most: int = -1) -> bytes:
    try:
        with Path(file).open("rb") as opened:
            return opened.read(most)
    except OSError as error:
        raise UsageError(f"`{os.fspath(file)}` cannot be read: {error.strerror}") from None


def _accepted(content: bytes, nonces: dict[str, bytes]) -> tuple[Token, str]:
    try:
        if len(content) > timestamps.MOST_BYTES:
            raise TokenError("is too large to be a timestamp")
        token = Token.parse(content)
        if token.imprint not in nonces:
            raise TokenError(f"is for another digest: {short(token.imprint)}, not {' or '.join(map(short, nonces))}")
        if token.nonce != nonces[token.imprint]:
            raise TokenError("answers another request: it has another nonce")
        return token, token.authority()
    except TokenError as error:
        raise UsageError(f"the reply {error.message}", "nothing was recorded; make a new request") from None


def against_roots(ledger: Ledger, roots: Roots) -> Finding:
    """Hold each timestamp to its event, to its own certificate if the extra is here, and to the roots if given."""
    blocks = []
    for file in [roots] if isinstance(roots, str | os.PathLike) else roots:
        if not (found := timestamps.pem_certificates(_read(file))):
            raise UsageError(f"`{os.fspath(file)}` holds no certificate", "give the authority's root, in PEM form")
        blocks += found
    stamps = {digest: event for digest, event in ledger.events.items() if isinstance(event, Stamped)}
    if not stamps:
        return Finding("none", False)
    trusted, can_check = timestamps.load_roots(blocks) if blocks else [], timestamps.have_library()
    summary = "signed under the given roots" if trusted else "present, but not checked: give --roots"
    finding = Finding(f"{counted(len(stamps), 'timestamp')} {summary}", bool(trusted))
    for digest, event in stamps.items():
        try:
            token = _token_of(event, ledger)
            by = f" ({token.authority(trusted)})" if can_check else ""
        except TokenError as error:
            finding.faults.append(f"the timestamp {short(digest)} of `{event.name}` {error.message}")
            continue
        of = "lock" if event.subject == event.lock else "verdict"
        late = of == "lock" and any(ledger.earlier(claim, digest) for claim in ledger.claims[event.lock])
        finding.remarks.append(
            f"the {of} {short(event.subject)} of `{event.name}` {'existed' if trusted else 'is said to have existed'} "
            f"by {token.shown_time}{by}{'; this was recorded after its run began' * late}"
        )
    if unstamped := len(ledger.locks.keys() - {event.lock for event in stamps.values()}):
        finding.remarks.append(f"with no timestamp: {counted(unstamped, 'lock')}")
    return finding


def _token_of(event: Stamped, ledger: Ledger) -> Token:
    if event.subject != event.lock and event.subject not in ledger.verdicts[event.lock]:
        raise TokenError(f"names {short(event.subject)}, which is neither its lock nor that lock's verdict")
    token = Token.decode(event.reply)
    if token.imprint != event.subject:
        raise TokenError(f"is for another digest: {short(token.imprint)}, not {short(event.subject)}")
    return token
