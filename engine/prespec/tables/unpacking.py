"""From a file's bytes to Parquet or UTF-8 text. The content decides what a file is, never its name."""

import gzip
import io
import zlib
from contextlib import suppress

from prespec.errors import DataError

MAX_BYTES = 2_000_000_000  # decompressed; Arrow's 32-bit offsets end just above it
MAX_EXPANSION = 500  # tables shrink 3 to 50 times under gzip, and one repeated byte about 1,000 times
_ANY_EXPANSION_BYTES = 32_000_000
_KEPT_BYTES = 256_000_000  # a larger file is measured first, and unpacked only if it fits

GZIP = b"\x1f\x8b"
_ENCODINGS = {"utf_8": "utf-8", "utf_16": "utf-16", "utf_32": "utf-32", "cp1252": "windows-1252"}
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
_SAVE_AS = "save it as CSV in UTF-8, or as Parquet"

Reading = dict[str, str | int]
"""How a file was read. It is public, so it holds nothing from any cell."""


def unpack(content: bytes, name: str) -> tuple[bytes, Reading]:
    """The bytes to parse: Parquet, or text in UTF-8 with no byte-order mark, as the reading's `format` says."""
    reading: Reading = {"format": "text", "compression": "none"}
    if content.startswith(GZIP):
        content, reading["compression"] = gunzip(content, name), "gzip"
    if len(content) > MAX_BYTES:
        raise too_large(name)
    if content.startswith(b"PAR1") and b"\0" in content:  # a text file may start with the gene PAR1
        return content, reading | {"format": "parquet"}
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise DataError(f"{name} is {kind}, which cannot be read", _SAVE_AS)
    content, reading["encoding"] = to_utf8(content, name)
    return content, reading


def too_large(name: str) -> DataError:
    return DataError(f"{name} holds more than the limit of {MAX_BYTES:,} bytes", "leave out the columns not declared")


def gunzip(content: bytes, name: str) -> bytes:
    packed, parts, size = io.BytesIO(content), [], 0
    with suppress(OSError, EOFError, zlib.error), gzip.GzipFile(fileobj=packed) as file:
        while part := file.read(1 << 22):
            size += len(part)
            if size > MAX_BYTES:
                raise too_large(name)
            if size > max(_ANY_EXPANSION_BYTES, MAX_EXPANSION * packed.tell()):
                raise DataError(
                    f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size",
                    "if it really is a table, give it uncompressed",
                )
            if size <= _KEPT_BYTES:
                parts.append(part)
        return b"".join(parts) if size <= _KEPT_BYTES else gzip.decompress(content)
    raise DataError(f"{name} is a gzip file that is cut short or damaged", "copy or download it again")


def to_utf8(content: bytes, name: str) -> tuple[bytes, str]:
    from charset_normalizer import from_bytes

    # With no sample to score, it takes the first encoding that decodes every byte: the one that a byte-order mark
    # names, then UTF-8, then Windows-1252. Its scores are made for prose, and misjudge short tables.
    match = from_bytes(content, steps=1, chunk_size=0, cp_isolation=list(_ENCODINGS), preemptive_behaviour=False).best()
    if match is None:
        raise DataError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252", _SAVE_AS)
    content = content if match.encoding == "utf_8" else str(match).encode()
    if b"\0" in content:
        raise DataError(f"{name} holds NUL bytes: it is binary, damaged, or UTF-16 with no byte-order mark", _SAVE_AS)
    return content.removeprefix(b"\xef\xbb\xbf"), _ENCODINGS[match.encoding]
