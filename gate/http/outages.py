"""Answers that no retry mends and that say nothing about the agent."""

import re

from gate.errors import Outage
from gate.http.response import Response

_OUT_OF_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|billing_hard_limit|billing_not_active|exceeded_current_quota"
    r"|budget_exceeded|credit balance is too low",
    re.IGNORECASE,
)
_OF_THE_PROVIDER = re.compile(r"insufficient_quota|billing_|exceeded_current_quota|budget_exceeded|credit balance")
_WANTS_A_CERTIFICATE = re.compile(r"No required SSL certificate|client certificate (is )?required", re.IGNORECASE)


def raise_if_outage(response: Response) -> None:
    """Raise Outage for a failed response that blames a quota, a bill, a proxy or a certificate."""
    status, text = response.status, response.text
    is_final = response.headers.get("x-should-retry", "").lower() == "false"
    if status == 402 or (status == 429 and (is_final or _OUT_OF_QUOTA.search(text))):
        raise Outage(f"the server takes no more requests (HTTP {status}): {text}", code="quota")
    if status == 407:
        raise Outage(f"the proxy rejected the credentials with HTTP 407: {text}", code="credentials")
    if status in (495, 496) or (status == 400 and _WANTS_A_CERTIFICATE.search(text)):
        raise Outage(f"the server demands a client certificate (HTTP {status}): {text}", code="certificate")
    raise_if_out_of_quota(f"HTTP {status}: {text}")


def raise_if_out_of_quota(error: str) -> None:
    """Raise Outage for an error that an agent passes on from a model provider whose quota is spent."""
    if _OF_THE_PROVIDER.search(error) and _OUT_OF_QUOTA.search(error):
        raise Outage(f"a quota is used up: {error}", code="quota")
