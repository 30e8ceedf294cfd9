"""Which of a target's credentials are worth looking for."""

import re

from gate.secrets.detect.needle import Needle, SecretPattern, Verbatim
from gate.secrets.in_settings import is_plain_words
from gate.secrets.searchable import is_searchable

_LABEL = "a credential of the target"
_DISCLAIMS = (
    "no|not|none|null|empty|need|needed|require|required|unused|ignored|anything|your|here|dummy|fake|example|sample"
    "|placeholder|change|replace|ollama|studio|vllm|llama"
)
_GENERIC = (
    "a|the|my|me|is|use|used|any|set|mock|test|testing|demo|default|dev|local|sk|api|key|token|secret|password|bearer"
    "|lm|cpp|openai|x|123|1234|12345|123456|abc"
)


def credential_pattern(value: str) -> SecretPattern | None:
    """How to look for a credential. None if it is not worth that.

    Servers that need no key are given a stand-in such as `ollama` or `not-needed`, which an agent may well say.
    """
    solid = "".join(filter(str.isalnum, value)).lower()
    is_one_word = value.isalpha() and len(value) <= 12 and (value.isupper() or value[1:].islower())
    if not is_searchable(value) or is_one_word or re.fullmatch(r"https?://[^@?]*|(?:/[a-z_.-]+){2,}/?", value):
        return None
    if len(solid) <= 24 and re.fullmatch(f"(?:{_DISCLAIMS}|{_GENERIC})+", solid):
        return Verbatim(value, _LABEL) if len(solid) > 10 and re.fullmatch(f"(?:{_GENERIC})+", solid) else None
    is_short = solid.isalpha() and value.islower() and len(solid) < min(len(value), 16)
    is_a_few_words = is_short or (is_plain_words(value) and len(re.findall("[A-Za-z]{2,}", value)) <= 3)
    return Verbatim(value, _LABEL) if is_a_few_words else Needle(value, _LABEL)
