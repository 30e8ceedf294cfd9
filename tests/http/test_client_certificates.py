"""`cert` and `key`."""

import datetime
import ipaddress
import ssl
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import configure, suite, write

PEM, PKCS8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
ASK = {"id": "own", "say": "hi", "expect": {"equals": "I see gate"}}


def self_signed(who):
    """Write WHO.crt, WHO.key, both in WHO.pem, and WHO.locked with a passphrase."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={who}")
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    public = unsigned.add_extension(address, critical=False).sign(key, hashes.SHA256()).public_bytes(PEM)
    private = key.private_bytes(PEM, PKCS8, serialization.NoEncryption())
    locked = key.private_bytes(PEM, PKCS8, serialization.BestAvailableEncryption(b"open"))
    for suffix, content in {"crt": public, "key": private, "pem": public + private, "locked": locked}.items():
        write(f"{who}.{suffix}", content)
    return public.decode()


@pytest.fixture
def mutual(serve, monkeypatch):
    """Configure an `openai` target, and a judge, on a server that trusts the certificates of gate, ann and judge."""

    def handle(request):
        who = request.connection.getpeercert()["subject"][0][0][1]
        text = '{"verdict": "pass", "score": 1}' if who == "judge" else f"I see {who}"
        return {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cadata="".join(map(self_signed, ["gate", "ann", "judge"])))
    self_signed("server")
    context.load_cert_chain("server.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "server.crt")
    server = serve(handle)
    server.get_request = lambda: (context.wrap_socket(server.socket.accept()[0], server_side=True), None)
    endpoint = {"url": server.url.replace("http", "https"), "model": "m"}

    def configured(**settings):
        configure(
            {"backend": "openai", **endpoint, **settings}, judge={**endpoint, "cert": "judge.pem", "controls": False}
        )

    return configured


def test_the_target_a_user_and_the_judge_each_show_their_own_on_one_origin(gate, mutual):
    mutual(cert="gate.crt", key="gate.key", users={"ann": {"cert": "ann.pem"}})
    as_ann = {"id": "ann", "user": "ann", "say": "hi", "expect": {"equals": "I see ann", "outcome": "Greets"}}
    done = gate("run", suite(ASK, as_ann), "--concurrency", 1, "--repeat", 2)
    assert done.code == 0, done.output


def test_a_certificate_that_the_server_does_not_trust_is_not_the_agents_fault(gate, mutual):
    mutual(cert="server.pem")
    done = gate("run", suite(ASK), "--ready", "0s")
    assert (done.code, "cannot connect" in done.output) == (3, True), done.output


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"cert": "absent.crt"}, "cannot read the cert file absent.crt"),
        ({"cert": "gate.crt", "key": "absent.key"}, "cannot read the key file absent.key"),
        ({"cert": "gate.crt"}, "gate.crt holds no private key in PEM form; name its file as `key`"),
        ({"cert": "gate.key", "key": "gate.crt"}, "gate.key holds no certificate"),
        ({"cert": "gate.crt", "key": "ann.key"}, "the key in ann.key does not belong to the certificate in gate.crt"),
        ({"cert": "gate.crt", "key": "gate.locked"}, "has a passphrase"),
        ({"cert": "cut.crt", "key": "gate.key"}, "cannot be used"),
        ({"key": "gate.key"}, "needs cert"),
    ],
)
def test_a_bad_file_is_named(gate, mutual, settings, told):
    write("cut.crt", Path("gate.crt").read_text()[:100])
    mutual(**settings)
    done = gate("run", suite(ASK))
    assert (done.code, told in done.output) == (2, True), done.output


def test_a_key_given_in_place_of_its_path_is_not_repeated(gate, mutual):
    key = Path("gate.key").read_text()
    mutual(cert="gate.crt", key=key)
    done = gate("run", suite(ASK))
    assert (done.code, "key must be the path of a PEM file" in done.output) == (2, True)
    assert key.splitlines()[1] not in done.everything
