"""Timestamps, against real `openssl ts` authorities that these tests make and serve on loopback."""

import base64
import hashlib
import json
import re
import shutil
import ssl
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import prespec
from prespec.records import timestamps
from study import Study, cli, git

pytest.importorskip("rfc3161_client")
pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl program")

CONFIG = """\
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256, sha512
ess_cert_id_alg = sha256
clock_precision_digits = 3
[picky]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha512
"""


def openssl(*arguments, cwd=None):
    done = subprocess.run(["openssl", *map(str, arguments)], cwd=cwd, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Authority:
    """A root, an intermediate and a signer. Every authority has the same names, as a forger's would."""

    def __init__(self, folder, *, rsa_key=False, valid=(-3600, 3600)):
        from cryptography import x509
        from cryptography.hazmat.primitives import hashes, serialization
        from cryptography.hazmat.primitives.asymmetric import ec, rsa

        self.folder, self.root, pem, issuer = folder, folder / "root.pem", serialization.Encoding.PEM, None
        for role in ("root", "intermediate", "signer"):
            last = role == "signer"
            key = rsa.generate_private_key(65537, 2048) if rsa_key and last else ec.generate_private_key(ec.SECP256R1())
            name = x509.Name.from_rfc4514_string(f"CN=Test {role}")
            issuer = issuer or (name, key)
            start, end = (datetime.now(UTC) + timedelta(seconds=s) for s in (valid if last else (-9000, 3600)))
            draft = x509.CertificateBuilder(issuer[0], name, key.public_key(), x509.random_serial_number(), start, end)
            usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
            draft = draft.add_extension(usage if last else x509.BasicConstraints(True, None), critical=True)
            draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            draft = draft.add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer[1].public_key()), False
            )
            (folder / f"{role}.pem").write_bytes(draft.sign(issuer[1], hashes.SHA256()).public_bytes(pem))
            issuer = name, key
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (folder / "signer.key").write_bytes(key.private_bytes(pem, *plain))
        (folder / "tsa.cnf").write_text(CONFIG)
        (folder / "serial").write_text("01\n")

    def answer(self, request, section="ours", chain=("intermediate", "root")):
        (self.folder / "query").write_bytes(request)
        (self.folder / "chain").write_bytes(b"".join((self.folder / f"{role}.pem").read_bytes() for role in chain))
        options = ["-config", "tsa.cnf", "-section", section, "-queryfile", "query", "-chain", "chain"]
        return openssl("ts", "-reply", *options, cwd=self.folder)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def url(authority):
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = self.rfile.read(int(self.headers["Content-Length"]))
            assert self.headers["Content-Type"] == "application/timestamp-query"
            if self.path == "/silent":
                finished.wait(10)
                return
            bodies = {
                "/": lambda: authority.answer(request),
                "/picky": lambda: authority.answer(request, "picky"),
                "/replayed": lambda: authority.answer(request[:-4] + bytes([request[-4] ^ 1]) + request[-3:]),
                "/page": lambda: b"<html>Please sign in</html>",
                "/huge": lambda: bytes(timestamps.MOST_BYTES + 1),
            }
            self.send_response(200 if self.path in bodies else int(self.path[1:]))
            self.send_header("Location", "/")
            self.end_headers()
            self.wfile.write(bodies.get(self.path, bytes)())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        finished.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def reply_file(study, authority, **options):
    assert study.cli("timestamp", "--request", study.root / "ask.tsq").code == 0
    (study.root / "got.tsr").write_bytes(authority.answer((study.root / "ask.tsq").read_bytes(), **options))
    return study.root / "got.tsr"


def rewrite_stamp(study, **changes):
    """Store the latest event anew under its new digest, so that only the check of timestamps can object."""
    (path,) = (study.root / "locks" / "events").iterdir()
    content = json.dumps(json.loads(path.read_bytes()) | changes, sort_keys=True, separators=(",", ":")).encode()
    path.unlink()
    path.with_name(f"{hashlib.sha256(content).hexdigest()}.json").write_bytes(content)
    shutil.rmtree(study.root / "locks" / ".local")


def test_a_lock_and_then_its_verdict_are_stamped_and_openssl_agrees(locked_study, authority, url):
    first = locked_study.cli("timestamp", "--url", url, "--json").json
    locked_study.run()
    second = prespec.timestamp(locked_study.spec, url=url)
    assert (first["of"], first["subject"], second.of) == ("lock", first["lock"], "verdict")
    assert abs(datetime.fromisoformat(second.time) - datetime.now(UTC)) < timedelta(minutes=1)
    for event in locked_study.events("timestamp"):
        pattern = "*/lock.json" if event["subject"] == event["lock"] else "runs/*/events/*.json"
        (stamped,) = (locked_study.root / "locks").glob(pattern)
        (reply := locked_study.root / "reply.tsr").write_bytes(base64.b64decode(event["reply"]))
        for what in (["-data", stamped], ["-digest", event["subject"].removeprefix("sha256:")]):
            assert b"OK" in openssl("ts", "-verify", *what, "-in", reply, "-CAfile", authority.root)
    done = locked_study.cli("verify", "--roots", authority.root)
    assert f"existed by {first['time']} (CN=Test signer)\n" in done.out
    assert "Evidence found: lock, timestamps." in done.out
    assert prespec.timestamp(locked_study.spec, url=url, of="lock").subject == first["lock"]
    assert "after its run began" in locked_study.cli("verify").out


def test_without_roots_a_timestamp_is_not_evidence(locked_study, url):
    locked_study.cli("timestamp", "--url", url)
    found = prespec.verify(locked_study.root)
    assert (found.checks["timestamps"].status, found.evidence["timestamps"]) == ("absent", False)
    assert "present, but not checked: give --roots" in found.checks["timestamps"].summary


def test_another_checkout_takes_in_the_reply_once_even_after_the_run(locked_study, authority, tmp_path):
    other = Study(shutil.copytree(locked_study.root, tmp_path / "other", ignore=shutil.ignore_patterns(".local")))
    reply = reply_file(locked_study, authority)
    assert locked_study.events("timestamp") == []
    other.run()
    assert "Stamped the lock of serum" in other.cli("timestamp", "--reply", reply).out
    records = other.records()
    assert "Already stamped" in other.cli("timestamp", "--reply", reply).out
    assert other.records() == records
    assert prespec.verify(other.root, roots=authority.root).evidence["timestamps"]


def test_certificates_in_any_order_are_accepted_and_the_reply_is_kept_as_it_came(locked_study, authority):
    from rfc3161_client import decode_timestamp_response

    reply = reply_file(locked_study, authority).read_bytes()
    roles = ("root", "intermediate", "signer")
    held = sorted((ssl.PEM_cert_to_DER_cert((authority.folder / f"{r}.pem").read_text()) for r in roles), reverse=True)
    start, backwards = min(map(reply.index, held)), b"".join(held)
    reply = reply[:start] + backwards + reply[start + len(backwards) :]
    with pytest.raises(ValueError, match="Ordering"):
        decode_timestamp_response(reply)
    (file := locked_study.root / "got.tsr").write_bytes(reply)
    prespec.timestamp(locked_study.spec, reply=file)
    assert base64.b64decode(locked_study.events("timestamp")[0]["reply"]) == reply
    assert prespec.verify(locked_study.root, roots=[authority.root]).evidence["timestamps"]


def test_two_authorities_need_both_roots_and_an_absent_intermediate_can_be_supplied(locked_study, authority, tmp_path):
    second = Authority(tmp_path, rsa_key=True)
    prespec.timestamp(locked_study.spec, reply=reply_file(locked_study, second, chain=["root"]))
    roots = ["--roots", second.root]
    assert locked_study.cli("verify", *roots).code == 3
    roots += ["--roots", second.folder / "intermediate.pem"]
    assert locked_study.cli("verify", *roots).code == 0
    prespec.timestamp(locked_study.spec, reply=reply_file(locked_study, authority))
    assert locked_study.cli("verify", *roots).code == 3
    assert locked_study.cli("verify", *roots, "--roots", authority.root).code == 0


def test_a_certificate_is_judged_at_the_time_stamped(locked_study, tmp_path):
    expired = Authority(tmp_path, rsa_key=True, valid=(-7200, -1800))
    reply = (file := reply_file(locked_study, expired)).read_bytes()
    token = timestamps.Token.parse(reply)
    with pytest.raises(timestamps.TokenError, match="certificate has expired"):
        token.authority(timestamps.load_roots([expired.root.read_bytes()]))
    # `openssl ts` takes no clock, so the reply that it would have given an hour ago is signed here.
    now, then = (f"{token.time - timedelta(hours=hours):%Y%m%d%H%M%S}".encode() for hours in (0, 1))
    content, (_, _, _, attributes, _, signature) = token._content.replace(now, then), token._signer.parts
    signed = attributes.body.replace(hashlib.sha256(token._content).digest(), hashlib.sha256(content).digest())
    (tmp_path / "signed").write_bytes(attributes._replace(tag=0x31, body=signed).encoded)
    again = openssl("dgst", "-sha256", "-sign", "signer.key", "signed", cwd=tmp_path)
    file.write_bytes(
        reply.replace(token._content, content).replace(attributes.body, signed).replace(signature.body, again)
    )
    prespec.timestamp(locked_study.spec, reply=file)
    assert locked_study.cli("verify", "--roots", expired.root).code == 0


def test_a_timestamp_goes_to_the_locks_witness(study, url, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    study.append("witness: origin\n")
    study.commit()
    study.git("remote", "add", "origin", tmp_path / "remote.git")
    study.lock()
    prespec.timestamp(study.spec, url=url)
    assert prespec.verify(study.root, witness=True).checks["witness"].summary == "holds 2 of 2 events"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("picky", "rejection by the authority: Message digest algorithm is not supported"),
        ("replayed", "another nonce"),
        ("page", "malformed"),
        ("huge", "too large"),
        ("503", "HTTP 503"),
        ("302", "HTTP 302"),
        ("silent", "timed out"),
    ],
)
def test_a_bad_answer_is_refused_and_nothing_is_recorded(locked_study, url, monkeypatch, path, words):
    monkeypatch.setattr(timestamps, "TIMEOUT_SECONDS", 0.05 if path == "silent" else 30)
    done = locked_study.cli("timestamp", "--url", url + path)
    assert (done.code, locked_study.events("timestamp")) == (2, [])
    assert words in done.err


def test_a_mistake_of_usage_exits_2_and_changes_nothing(locked_study, authority, url):
    reply = reply_file(other_lock(locked_study), authority)
    root, records = locked_study.root, locked_study.records()
    for arguments, words in [
        (["timestamp"], "no default authority"),
        (["timestamp", "--url", url, "--reply", reply], "exactly one"),
        (["timestamp", "--url", reply.as_uri()], "http:// or https://"),
        (["timestamp", "--url", url, "--of", "verdict"], "no verdict to stamp"),
        (["timestamp", "--reply", reply], "for another digest"),
        (["timestamp", "--reply", root / "ask.tsq"], "malformed"),
        (["timestamp", "--reply", root / "absent.tsr"], "cannot be read"),
        (["timestamp", "--request", root / "locks" / "ask.tsq"], "cannot go under `locks/`"),
        (["timestamp", "--request", root / "data.csv"], "holds something else"),
        (["verify", "--roots", root / "data.csv"], "holds no certificate"),
    ]:
        done = locked_study.cli(*arguments)
        assert (done.code, words in done.err, locked_study.records()) == (2, True, records), done.text


def other_lock(study):
    (other := study.sibling("other")).lock()
    return other


def flipped(reply, at):
    return reply[:at] + bytes([reply[at] ^ 1]) + reply[at + 1 :]


TAMPERING = {
    "forged by a self-made authority": "is not trusted under the given roots",
    "signature altered": "its signature does not match",
    "time altered": "its signature does not match",
    "imprint altered to suit": "its signature does not match",
    "token of another lock": "is for another digest",
    "subject swapped": "neither its lock nor that lock's verdict",
    "cut short": "is malformed",
    "not base 64": "is malformed",
    "a rejection": "is a rejection",
}


@pytest.mark.parametrize("case", TAMPERING)
def test_a_tampered_timestamp_exits_3(locked_study, authority, tmp_path, case):
    other = other_lock(locked_study)
    others = reply_file(other, authority).read_bytes()
    reply = (file := reply_file(locked_study, authority)).read_bytes()
    ours, theirs = prespec.timestamp(locked_study.spec, reply=file).lock, other.lock()
    spoilt = {
        "forged by a self-made authority": lambda: reply_file(locked_study, Authority(tmp_path)).read_bytes(),
        "signature altered": lambda: flipped(reply, len(reply) - 1),
        "time altered": lambda: re.sub(rb"(\x18.)20(\d{12})", rb"\g<1>19\2", reply, count=1, flags=re.S),
        "imprint altered to suit": lambda: others.replace(bytes.fromhex(theirs[7:]), bytes.fromhex(ours[7:])),
        "cut short": lambda: reply[:-40],
        "a rejection": lambda: reply_file(locked_study, authority, section="picky").read_bytes(),
    }.get(case, lambda: others)()
    text = "\u00e9!" if case == "not base 64" else base64.b64encode(spoilt).decode()
    rewrite_stamp(locked_study, reply=text, subject=theirs if case == "subject swapped" else ours)
    for roots in (["--roots", authority.root], []):
        done = cli("verify", locked_study.root, "--json", *roots)
        failed = {name: found["faults"] for name, found in done.json["checks"].items() if found["faults"]}
        assert not done.json["evidence"]["timestamps"]
        if case.startswith("forged") and not roots:
            assert done.code == 0
        else:
            assert (done.code, list(failed)) == (3, ["timestamps"])
            assert TAMPERING[case] in failed["timestamps"][0]


def test_no_damaged_byte_crashes_the_check_or_changes_what_is_attested(locked_study, authority):
    reply = reply_file(locked_study, authority).read_bytes()
    roots, true = timestamps.load_roots([authority.root.read_bytes()]), timestamps.Token.parse(reply)
    for at in range(0, len(reply), 3):
        try:
            token = timestamps.Token.parse(flipped(reply, at))
            name = token.authority(roots)
        except timestamps.TokenError:
            continue
        assert (token.imprint, token.time, name) == (true.imprint, true.time, "CN=Test signer")


def test_without_the_extra_verify_works_and_the_rest_names_the_install(locked_study, authority, url, monkeypatch):
    locked_study.cli("timestamp", "--url", url)
    monkeypatch.setitem(sys.modules, "rfc3161_client", None)
    assert locked_study.cli("verify").code == 0
    for arguments in (["timestamp", "--url", url], ["verify", "--roots", authority.root]):
        done = locked_study.cli(*arguments)
        assert done.code == 2
        assert 'pip install ".[timestamp]"' in done.err
    rewrite_stamp(locked_study, reply="AAAA")
    assert locked_study.cli("verify").code == 3


def test_verify_loads_no_library_where_there_is_no_stamp(locked_study, authority):
    code = "import sys, prespec; prespec.verify(sys.argv[1], roots=sys.argv[2]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, locked_study.root, authority.root], text=True)
    assert not {"rfc3161_client", "cryptography"} & set(loaded.split())
