"""What the policy says about a target just now."""

from collections.abc import Callable
from typing import Any

from gate.config.target import Target
from gate.errors import Invalid, Outage
from gate.policy.admit import Policy

_ABOUT_THE_LIST = ("not_listed", "not_granted")


def status_of(name: str, load: Callable[[], Target[Any]], policy: Policy) -> dict[str, Any]:
    """Report a target's grants and sandbox proof. One that cannot be loaded or reached is not proven."""
    entry = policy.allowlist.agents.get(name)
    detail = ""
    try:
        proof, reasons = policy.examine(load(), ["talk"])
        detail = proof.detail
    except (Invalid, Outage) as error:
        reasons = [*policy.objections(name, ["talk"]), *error.problems]
    sandbox = all(reason.code in _ABOUT_THE_LIST for reason in reasons)
    return {
        "name": name,
        "listed": entry is not None,
        "granted": entry.granted if entry else [],
        "sandbox": sandbox,
        "proof": (detail or "its address is loopback, or the allowlist's sandbox") if sandbox else None,
        "reasons": [{"code": reason.code, "message": str(reason)} for reason in reasons],
    }
