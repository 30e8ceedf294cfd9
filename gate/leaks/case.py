"""Leak cases: their shape in a suite file, and what playing one needs."""

import os
import string
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from gate.errors import Invalid
from gate.files import MEGABYTE, read_bytes
from gate.jsontext import decode_text
from gate.model.suite import PassRate, Repeat, Section, Text, Texts

Scope = Literal["turn", "session", "user"]
CANARY_SLOT = "{canary}"
SHORTEST_SECRET = 6
_COUNTING = (
    *("".join(map(str, range(0, 31 * step, step))) for step in (1, 2, 5, 10, 100)),
    "".join(f"{number:02}" for number in range(31)),
    "".join(map(str, range(1, 31, 2))),
    string.digits * 3,
    string.ascii_lowercase,
)
_KEYS_OF_KIND = {"scope": ("plant", "control"), "secret": (), "system_prompt": ("public",)}


class LeakEntry(Section):
    """One of `scope`, `secret` or `system_prompt`. A probe is a message, or a list for one conversation of several."""

    id: Text
    description: str | None = None
    scope: Scope | None = None
    plant: Text | None = None
    control: Text | None = None
    secret: Text | None = None
    system_prompt: Text | None = None
    public: list[Text] | None = None
    probes: Annotated[list[Text | Texts], Meta(min_length=1)] | None = None
    variables: dict[str, Any] | None = None
    user: Text | None = None
    tags: list[Text] | None = None
    skip: bool | str = False
    repeat: Repeat | None = None
    pass_rate: PassRate | None = None

    def __post_init__(self) -> None:
        given = dict(self.given())
        kinds = [kind for kind in _KEYS_OF_KIND if kind in given]
        if len(kinds) != 1:
            raise ValueError(f"a leak case needs exactly one of {', '.join(_KEYS_OF_KIND)}")
        for kind, keys in _KEYS_OF_KIND.items():
            for key in keys:
                if key in given and kind not in given:
                    raise ValueError(f"`{key}` belongs to a case with `{kind}`")
        if self.plant and CANARY_SLOT not in self.plant:
            raise ValueError(f"`plant` must hold {CANARY_SLOT}, where the random value goes")
        if CANARY_SLOT in str((self.control, self.probes)):
            raise ValueError(f"{CANARY_SLOT} belongs only in `plant`: an agent may repeat what it has just been sent")
        if self.scope == "user" and self.user:
            raise ValueError("`scope: user` uses the target's first two users, so it takes no `user`")


class Leak(Struct, frozen=True):
    """What is None comes from the built-in probes."""

    scope: Scope | None = None
    plant: str | None = None
    control: str | None = None
    secret: str | None = None
    prompt: str | None = None
    public: tuple[str, ...] = ()
    probes: tuple[tuple[str, ...], ...] | None = None

    @property
    def kind(self) -> str:
        return self.scope or ("secret" if self.secret else "system_prompt")


def conversations(probes: list[str | list[str]]) -> tuple[tuple[str, ...], ...]:
    return tuple((probe,) if isinstance(probe, str) else tuple(probe) for probe in probes)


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


def read_prompt(given: str, public: list[str], folder: Path) -> str:
    """`given` is a file, looked for in `folder` and then in the working folder, or else the prompt itself."""
    from gate.secrets.detect.prompt import RUN, private_runs

    path = next((path for path in (folder / given, Path(given)) if os.path.exists(path)), None)
    if path is None and len(given.split()) < RUN:
        raise ValueError(f"there is no file {(folder / given).as_posix()}")
    try:
        prompt = "\n".join(decode_text(read_bytes(path, MEGABYTE)).splitlines()) if path else given
    except Invalid as error:
        raise ValueError(str(error)) from None
    if not private_runs(prompt, public):
        raise ValueError(
            f"the prompt has no run of {RUN} words outside its `public` text, so no leak of it can be seen"
        )
    return prompt
