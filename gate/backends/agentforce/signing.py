"""The signed assertion of a JWT bearer sign-in."""

import base64
import re
from typing import Any

import msgspec
from Cryptodome.Hash import SHA256
from Cryptodome.PublicKey import RSA
from Cryptodome.Signature import pkcs1_15

_PRIVATE_KEY = re.compile(rb"-----BEGIN (?:RSA )?PRIVATE KEY-----([^-]+)-----END")


def signed_jwt(claims: dict[str, Any], pem: bytes) -> str:
    """Sign with RS256. Raises ValueError, TypeError or IndexError for a key that cannot be used.

    The PEM text may hold certificates too, or have lost its line breaks on its way into a secret store.
    """
    key = RSA.import_key(base64.b64decode(found[1]) if (found := _PRIVATE_KEY.search(pem)) else pem)
    content = b".".join(_encoded(msgspec.json.encode(part)) for part in ({"alg": "RS256", "typ": "JWT"}, claims))
    return b".".join([content, _encoded(pkcs1_15.new(key).sign(SHA256.new(content)))]).decode()


def _encoded(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
