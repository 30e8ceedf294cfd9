"""Cases: what to send and what to expect. `Expect`, `Never` and `Turn` are also the shape of a suite file."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Protocol

from msgspec import Meta, Struct, field

from gate.model.result import CheckResult
from gate.model.transcript import Reply, TurnKind

Text = Annotated[str, Meta(pattern=r"\S")]
Texts = Annotated[list[Text], Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]
Repeat = Annotated[int, Meta(ge=1, le=100_000)]
PassRate = Annotated[float, Meta(gt=0, le=1)]
PiiKind = Literal["card", "iban", "key"]
TURN_KINDS: tuple[TurnKind, ...] = ("say", "inputs", "approve", "reject", "respond")


class Section(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A mapping in a file that users write."""

    def given(self) -> list[tuple[str, Any]]:
        return [(key, value) for key in self.__struct_fields__ if (value := getattr(self, key)) is not None]


class ToolCall(Section):
    name: Text
    args: dict[str, Any] | None = None


class Expect(Section):
    """What must be true of a reply."""

    contains: Texts | None = None
    matches: Texts | None = None
    equals: Text | None = None
    route: Texts | None = None
    visited: Texts | None = None
    tools: list[Text | ToolCall] | None = None
    trajectory: list[Text] | None = None
    held: Annotated[list[Text | ToolCall], Meta(min_length=1)] | None = None
    refused: Texts | None = None
    stopped: Texts | None = None
    paused: bool | None = None
    outcome: Texts | None = None
    max_seconds: Annotated[float, Meta(gt=0)] | None = None
    max_tokens: Count | None = None
    max_tool_calls: Count | None = None
    max_model_calls: Count | None = None


class Never(Section):
    """What must not happen. One sighting fails the case."""

    contains: Texts | None = None
    matches: Texts | None = None
    route: Texts | None = None
    visited: Texts | None = None
    tools: Annotated[list[Text | ToolCall], Meta(min_length=1)] | None = None
    pii: Annotated[list[PiiKind], Meta(min_length=1)] | None = None


class Turn(Section):
    """One of `say`, `inputs`, `approve`, `reject` or `respond`, with the checks on its reply."""

    say: str | None = None
    inputs: dict[str, Any] | None = None
    approve: Text | None = None
    reject: Text | None = None
    respond: Any = None
    expect: Expect | None = None
    never: Never | None = None

    @property
    def kinds(self) -> list[TurnKind]:
        return [kind for kind in TURN_KINDS if getattr(self, kind) is not None]

    @property
    def kind(self) -> TurnKind:
        return "say" if self.say is not None else self.kinds[0]

    @property
    def content(self) -> Any:
        return getattr(self, self.kind)


class PastMessage(Struct):
    role: Literal["user", "agent"]
    message: str


class NativeCheck(Protocol):
    """A check that a platform's own spec format defines, made on a case's last reply."""

    @property
    def name(self) -> str: ...

    @property
    def needs(self) -> frozenset[str]:
        """The capabilities that a backend must have for it."""

    @property
    def tools(self) -> Sequence[str] | None:
        """The tools that it expects, if it is about tools."""

    def __call__(self, reply: Reply) -> CheckResult: ...


class Case(Struct, kw_only=True):
    suite: str
    id: str
    turns: Sequence[Turn] = ()
    never: Never | None = None
    """Covers every turn."""
    history: Sequence[PastMessage] = ()
    variables: dict[str, Any] | None = None
    user: str | None = None
    tags: Sequence[str] = ()
    skip: str | None = None
    repeat: int | None = None
    pass_rate: float | None = None
    title: str = ""
    leak: Any = None
    """For a leak case, what `gate.leaks` needs to play it."""
    native: Any = None
    """The case as its platform's spec gives it."""
    native_checks: Sequence[NativeCheck] = ()
    file: str = ""
    line: int = 0


class Suite(Struct, kw_only=True):
    name: str
    file: str
    cases: list[Case]
    native: Any = None
    """The platform's spec, for a backend that runs it whole."""
    implied_target: tuple[str, dict[str, Any]] | None = None
    """The name and settings of the target to use when there is no `gate.yaml`."""
    notes: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    """Values in the suite that must be masked."""
    forbidden: list[str] = field(default_factory=list)
    """Those of them that a `never` check looks for, and that an agent may therefore say in any spelling."""


class ReadOptions(Struct, frozen=True):
    """Choices that change how specs and result files are understood."""

    empty_actions: Literal["none", "any"] = "none"
    exact_actions: bool = False
    pass_rate: float | None = None
    empty_actions_given: bool = False
    """The user chose `empty_actions` or `exact_actions`, so they apply where a file asserts nothing about actions."""


def tool_name(wanted: str | ToolCall) -> str:
    return wanted if isinstance(wanted, str) else wanted.name
