"""Hold a file to the digest that a spec pins."""

import hashlib

from prespec.errors import DataError


def check_pin(content: bytes, digest: str, pin: str | None, name: str) -> None:
    """`digest` is that of `content`."""
    if pin is None or digest == pin:
        return
    unix = content.replace(b"\r\n", b"\n")
    if pin in (f"sha256:{hashlib.sha256(form).hexdigest()}" for form in (unix, unix.replace(b"\n", b"\r\n"))):
        help = (
            "only its line ends differ, as after a git checkout; mark it `-text` in `.gitattributes` and fetch it again"
        )
    else:
        help = "get the sealed file from its custodian; saving it again, or rewriting its line ends, changes its digest"
    raise DataError(f"`{name}` is not the pinned file: its digest is {digest}, and the spec pins {pin}", help)
