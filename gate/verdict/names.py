"""How baselines, history and overrides name a case or a metric."""


def full_name(suite: str, name: str) -> str:
    """The name of a case or a metric among those of all suites."""
    return f"{suite} / {name}"
