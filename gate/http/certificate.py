"""Client certificates."""

import ssl
from pathlib import Path
from typing import NamedTuple, NoReturn

from gate.errors import Invalid


class Certificate(NamedTuple):
    """The paths of two PEM files, which may be the same one."""

    cert: str
    key: str


def checked_certificate(owner: str, folder: Path, cert: str, key: str | None) -> Certificate:
    """Load the files once, so that a bad one is named now and not taken for a failed connection."""
    files = Certificate(str(folder.absolute() / cert), str(folder.absolute() / (key or cert)))

    def refuse(why: str) -> NoReturn:
        raise Invalid(f"{owner}: {why}", code="certificate") from None

    for setting, name, path, label in (
        ("cert", cert, files.cert, "CERTIFICATE"),
        ("key", key or cert, files.key, "PRIVATE KEY"),
    ):
        try:
            with open(path, "rb") as file:
                content = file.read(2**20)
        except OSError as error:
            refuse(f"cannot read the {setting} file {folder / name}: {error.strerror}")
        if f"{label}-----".encode() not in content:
            hint = "; name its file as `key`" if setting == "key" and not key else ""
            refuse(f"{name} holds no {label.lower()} in PEM form{hint}")
    try:
        # Without this callback, OpenSSL would ask for the passphrase at the terminal.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(
            *files, password=lambda: refuse(f"the key in {key or cert} has a passphrase; give one without")
        )
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            refuse(f"the key in {key or cert} does not belong to the certificate in {cert}")
        refuse(f"the certificate in {cert}, or its key, cannot be used: {error.reason or 'it is damaged'}")
    return files
