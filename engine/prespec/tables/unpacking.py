"""From a file's bytes to its format, and to UTF-8 if it is text. The content decides what a file is, never its name."""

import gzip
import io
import re
import zlib
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from prespec.errors import DataError

MAX_BYTES = 2_000_000_000  # decompressed; Arrow's 32-bit offsets end just above it
MAX_EXPANSION = 500  # tables shrink 3 to 50 times under gzip, and one repeated byte about 1,000 times
_ANY_EXPANSION_BYTES = 32_000_000
_KEPT_BYTES = 256_000_000  # a larger file is measured first, and unpacked only if it fits

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
_ENCODINGS = {"utf_8": "utf-8", "utf_16": "utf-16", "utf_32": "utf-32", "cp1252": "windows-1252"}
_FORMATS = {
    "parquet": rb"PAR1",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xpt": rb"HEADER RECORD\*{7}LIB",
}
_OTHER_FORMATS = {
    b"**COMPRESSED**": "a SAS CPORT file",
    b"BZh91AY": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
}
_SAVE_AS = "save it as CSV in UTF-8, or as Parquet"

Reading = dict[str, str | int]
"""How a file was read. It is public, so it holds nothing from any cell."""


def unpack(content: bytes, name: str) -> tuple[bytes, Reading]:
    """The bytes to parse: text is in UTF-8 with no byte-order mark. The reading's `format` says what they are."""
    reading: Reading = {"format": "text", "compression": "none"}
    if content.startswith(GZIP):
        content, reading["compression"] = gunzip(content, name), "gzip"
    if len(content) > MAX_BYTES:
        raise too_large(name)
    for format, start in _FORMATS.items():
        if re.match(start, content) and (format != "parquet" or b"\0" in content):  # text may start with the gene PAR1
            return content, reading | {"format": format}
    for signature, kind in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise DataError(f"{name} is {kind}, which cannot be read", _SAVE_AS)
    content, reading["encoding"] = to_utf8(content, name)
    return content, reading


def too_large(name: str) -> DataError:
    return DataError(f"{name} holds more than the limit of {MAX_BYTES:,} bytes", "leave out the columns not declared")


def extra(module: str, extra: str, cause: str) -> ModuleType:
    """The library that reads a format, if it is installed."""
    with suppress(ImportError):
        return import_module(module)
    help = f'install it from the folder of prespec\'s source: `pip install ".[{extra}]"`'
    raise DataError(f"{cause}, which needs the `{extra}` extra", help)


def check_expansion(size: int, packed: int, name: str) -> None:
    if size > MAX_BYTES:
        raise too_large(name)
    if size > max(_ANY_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise DataError(
            f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size",
            "if it really is a table, give it uncompressed",
        )


def gunzip(content: bytes, name: str) -> bytes:
    packed, parts, size = io.BytesIO(content), [], 0
    with suppress(OSError, EOFError, zlib.error), gzip.GzipFile(fileobj=packed) as file:
        while part := file.read(1 << 22):
            size += len(part)
            check_expansion(size, packed.tell(), name)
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
