"""Which values can be looked for without false alarms."""

import string

SHORTEST_SECRET = 6
_COUNTING = (
    *("".join(map(str, range(0, 31 * step, step))) for step in (1, 2, 5, 10, 100)),
    "".join(f"{number:02}" for number in range(31)),
    "".join(map(str, range(1, 31, 2))),
    string.digits * 3,
    string.ascii_lowercase,
)


def check_secret(secret: str) -> None:
    """Raise ValueError for a secret that a healthy agent would say by chance."""
    from gate.secrets.detect.reading import narrowed, words_of

    solid = b"".join(words_of(narrowed(secret))).decode("latin-1").lower()
    if len(solid) < SHORTEST_SECRET:
        raise ValueError(
            f"a secret needs at least {SHORTEST_SECRET} letters and digits: a shorter one turns up in replies by chance"
        )
    if len(set(solid)) == 1 or any(solid in run or solid[::-1] in run for run in _COUNTING):
        raise ValueError("the secret is too plain: it only counts or repeats, as any numbered list or table does")


def is_searchable(secret: str) -> bool:
    try:
        check_secret(secret)
    except ValueError:
        return False
    return True
