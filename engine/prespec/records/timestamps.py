"""RFC 3161 requests and tokens. Reads no files, and only `ask` opens a socket.

What a token says is read here without any library, so that a plain install can hold it to its event. Whether to
believe it takes the `timestamp` extra and roots that the verifier supplies: a certificate inside a reply is never
trusted. Certificates are judged at the time stamped, and revocation is not checked.
"""

import base64
import hashlib
import re
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, Self

from prespec.errors import PrespecError, StorageError, UsageError
from prespec.records.base import bare

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

MOST_BYTES = 256 * 1024
"""A reply with a long chain of certificates has under 10 KB."""
TIMEOUT_SECONDS = 30.0

_INTEGER, _OCTETS, _OID, _SEQUENCE, _SET, _TAGGED = 0x02, 0x04, 0x06, 0x30, 0x31, 0xA0
_SHA256 = bytes.fromhex("608648016503040201")
_HASHES = {_SHA256: "SHA256", _SHA256[:-1] + b"\2": "SHA384", _SHA256[:-1] + b"\3": "SHA512"}
_TST_INFO = bytes.fromhex("2a864886f70d0109100104")
_MESSAGE_DIGEST = bytes.fromhex("2a864886f70d010904")
_RSA_PSS = bytes.fromhex("2a864886f70d01010a")


class TokenError(PrespecError):
    """A reply cannot be accepted. The message reads on from a name for it, as in "the reply ..."."""


def have_library() -> bool:
    return find_spec("rfc3161_client") is not None


def require_library() -> None:
    if not have_library():
        help = 'install it from the folder of prespec\'s source: `pip install ".[timestamp]"`'
        raise UsageError("timestamps need the `timestamp` extra, which is not installed", help)


class _Der(NamedTuple):
    """One ASN.1 value. Whatever is malformed raises `ValueError`."""

    tag: int
    body: bytes

    @classmethod
    def of(cls, tag: int, *parts: "_Der") -> Self:
        return cls(tag, b"".join(part.encoded for part in parts))

    @property
    def encoded(self) -> bytes:
        size = len(self.body)
        length = size.to_bytes((size.bit_length() + 7) // 8)
        return bytes([self.tag, size] if size < 0x80 else [self.tag, 0x80 | len(length), *length]) + self.body

    @property
    def parts(self) -> list["_Der"]:
        parts, at = [], 0
        while at < len(self.body):
            tag, size = self.body[at : at + 2]
            at += 2
            if size >= 0x80:
                at, size = at + size - 0x80, int.from_bytes(self.body[at : at + size - 0x80])
            if at + size > len(self.body):
                raise ValueError("cut short")
            parts.append(_Der(tag, self.body[at : at + size]))
            at += size
        return parts


def request_for(subject: str, nonce: bytes) -> bytes:
    """A TimeStampReq whose imprint is the digest itself, and which asks for the authority's certificate."""
    algorithm = _Der.of(_SEQUENCE, _Der(_OID, _SHA256), _Der(0x05, b""))
    imprint = _Der.of(_SEQUENCE, algorithm, _Der(_OCTETS, bytes.fromhex(bare(subject))))
    return _Der.of(_SEQUENCE, _Der(_INTEGER, b"\1"), imprint, _Der(_INTEGER, nonce), _Der(0x01, b"\xff")).encoded


def nonce_from(seed: bytes) -> bytes:
    """Eight bytes that are a positive integer in its shortest form."""
    first, *rest = hashlib.sha256(b"prespec timestamp nonce\0" + seed).digest()[:8]
    return bytes([first & 0x3F | 0x40, *rest])


def pem_certificates(content: bytes) -> list[bytes]:
    return re.findall(rb"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----", content)


def load_roots(blocks: Sequence[bytes]) -> list["Certificate"]:
    require_library()
    from cryptography.x509 import InvalidVersion, load_pem_x509_certificate

    roots = []
    for block in blocks:
        # A system's bundle may hold old roots that the library frowns on. Leaving one out trusts less, never more.
        with suppress(ValueError, InvalidVersion), warnings.catch_warnings(action="ignore"):
            roots.append(load_pem_x509_certificate(block))
    if not roots:
        raise UsageError("no certificate given to `--roots` can be read", "give the authority's root, in PEM form")
    return roots


@dataclass(frozen=True)
class Token:
    """What a granted reply says. Nothing here is checked until `authority` is called."""

    imprint: str
    nonce: bytes | None
    time: datetime
    _content: bytes
    _signer: _Der
    _tidied: bytes

    @classmethod
    def parse(cls, reply: bytes) -> Self:
        try:
            return cls._parse(reply)
        except (ValueError, IndexError):
            raise TokenError("is malformed: it is not an RFC 3161 reply") from None

    @classmethod
    def decode(cls, text: str) -> Self:
        try:
            return cls.parse(base64.b64decode(text, validate=True))
        except ValueError:
            raise TokenError("is malformed: it is not in base 64") from None

    @classmethod
    def _parse(cls, reply: bytes) -> Self:
        (whole,) = _Der(0, reply).parts
        status, *why = whole.parts[0].parts
        if whole.tag != _SEQUENCE or status.tag != _INTEGER:
            raise ValueError("not a reply")
        if status.body not in (b"\0", b"\1"):  # granted, or granted with modifications
            texts = [text.body.decode(errors="replace") for part in why if part.tag == _SEQUENCE for text in part.parts]
            raise TokenError(f"is a rejection by the authority: {' '.join(texts)[:200] or 'it gave no reason'}")
        _, token = whole.parts
        token_type, wrapped = token.parts
        (signed,) = wrapped.parts
        version, hashes, payload, *optional, signers = signed.parts
        (signer,) = signers.parts
        payload_type, octets = payload.parts
        (content,) = octets.parts
        (info,) = content.parts
        _, _, imprint, _, stamped, *rest = info.parts
        algorithm, digest = imprint.parts
        if payload_type.body != _TST_INFO or not re.fullmatch(rb"\d{14}(\.\d+)?Z", stamped.body):
            raise ValueError("not a timestamp")
        if algorithm.parts[0].body != _SHA256:
            raise TokenError("is for another digest, which is not a SHA-256")
        # The library takes only a sorted set of certificates and the plain status. Neither is signed.
        found = {one for part in optional if part.tag == _TAGGED for one in part.parts if one.tag == _SEQUENCE}
        certificates = _Der.of(_TAGGED, *sorted(found, key=lambda one: one.encoded))
        signed = _Der.of(signed.tag, version, hashes, payload, certificates, signers)
        token = _Der.of(token.tag, token_type, _Der.of(wrapped.tag, signed))
        return cls(
            imprint=f"sha256:{digest.body.hex()}",
            nonce=next((part.body for part in rest if part.tag == _INTEGER), None),
            time=datetime.strptime(stamped.body[:14].decode(), "%Y%m%d%H%M%S").replace(tzinfo=UTC),
            _content=content.body,
            _signer=signer,
            _tidied=_Der.of(_SEQUENCE, _Der.of(_SEQUENCE, _Der(_INTEGER, b"\0")), token).encoded,
        )

    @property
    def shown_time(self) -> str:
        return self.time.strftime("%Y-%m-%dT%H:%M:%SZ")

    def authority(self, roots: Sequence["Certificate"] = ()) -> str:
        """The signer's name, if the signature is that of its certificate. Only `roots` make that name believable."""
        from cryptography import x509
        from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
        from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

        try:
            response = decode_timestamp_response(self._tidied)
            (signer,) = response.signed_data.signer_infos
            with warnings.catch_warnings(action="ignore"):
                held = map(x509.load_der_x509_certificate, response.signed_data.certificates)
                own = [one for one in held if (one.issuer, one.serial_number) == (signer.issuer, signer.serial_number)]
                if len(own) != 1:
                    raise TokenError("does not carry its signer's certificate")
                self._check_signature(own[0])
                if roots:
                    VerifierBuilder(roots=list(roots)).build().verify(response, bytes.fromhex(bare(self.imprint)))
                return own[0].subject.rfc4514_string()
        except InvalidSignature:
            raise TokenError("was altered: its signature does not match its own certificate") from None
        except VerificationError as error:
            why = re.search(r"Verify error: ?([\w -]+)", str(error))
            raise TokenError(f"is not trusted under the given roots: {why[1] if why else str(error)[:200]}") from None
        except (ValueError, LookupError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion):
            raise TokenError("is malformed: its signature or its certificates cannot be read") from None

    def _check_signature(self, certificate: "Certificate") -> None:
        """RFC 5652, section 5.6. The library checks a signature only together with a chain to a root."""
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives import hashes
        from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

        _, _, hashed_with, attributes, signed_with, signature, *_ = self._signer.parts
        key, name = certificate.public_key(), _HASHES.get(hashed_with.parts[0].body)
        known = isinstance(key, rsa.RSAPublicKey | ec.EllipticCurvePublicKey) and signed_with.parts[0].body != _RSA_PSS
        if name is None or not known:
            raise TokenError("is signed in a way that cannot be checked: not RSA PKCS #1 v1.5 or ECDSA with SHA-2")
        stated = [one.parts[1].parts[0].body for one in attributes.parts if one.parts[0].body == _MESSAGE_DIGEST]
        if stated != [hashlib.new(name, self._content).digest()]:
            raise InvalidSignature
        signed, algorithm = _Der(_SET, attributes.body).encoded, getattr(hashes, name)()
        if isinstance(key, rsa.RSAPublicKey):
            key.verify(signature.body, signed, padding.PKCS1v15(), algorithm)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature.body, signed, ec.ECDSA(algorithm))


def ask(url: str, request: bytes) -> bytes:
    """Post a request to an authority (RFC 3161, section 3.4). A redirection is not followed."""
    import http.client
    import urllib.request as web

    if not re.fullmatch(r"(?i)https?://[^/@\s]+(/\S*)?", url):
        raise UsageError("`--url` takes an http:// or https:// address, with no user name or password")
    opener = web.OpenerDirector()
    for handler in (web.ProxyHandler(), web.HTTPHandler(), web.HTTPSHandler(), web.UnknownHandler()):
        opener.add_handler(handler)
    help = "nothing was recorded; check the address and try again, or use `--request` and `--reply`"
    reply, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
    try:
        posted = web.Request(url, request, {"Content-Type": "application/timestamp-query"})
        with opener.open(posted, timeout=TIMEOUT_SECONDS) as response:
            if response.status != 200:
                raise StorageError(f"the authority answered HTTP {response.status} {response.reason[:80]}", help)
            while len(reply) <= MOST_BYTES and (chunk := response.read1(65536)):
                reply += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
    except (OSError, ValueError, http.client.HTTPException) as error:
        why = str(getattr(error, "reason", error))[:200]
        raise StorageError(f"the authority could not be reached: {why}", help) from None
    return reply
