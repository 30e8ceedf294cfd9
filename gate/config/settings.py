"""The shape of `gate.yaml`. Each backend extends `TargetSettings`."""

import datetime
import re
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from gate.model.suite import PassRate, Repeat, Section, Text

MOST_CONCURRENCY = 512
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Endpoint(Section, kw_only=True):
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    timeout: Annotated[float, Meta(gt=0, description="Seconds allowed for one answer.")] = 120.0

    def __post_init__(self) -> None:
        for name, value in self.headers.items():
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
                raise ValueError(f"{name!r} is not a valid header name")
            if re.search(r"[\r\n\0]", value):
                raise ValueError(f"the header {name} holds a line break")


class TraceSettings(Section, kw_only=True):
    """Where the gate takes the agent's OpenTelemetry spans."""

    host: Text = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] = 4318
    wait: Annotated[float, Meta(gt=0, description="Seconds allowed for a turn's trace to be whole.")] = 15.0

    def exporter_variables(self) -> dict[str, str]:
        """The environment in which an agent on this machine sends its spans to the gate."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        address = f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
        return {
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{address}/v1/traces",
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
            "OTEL_BSP_SCHEDULE_DELAY": "50",
        }


class TargetSettings(Endpoint, kw_only=True):
    backend: str
    traces: bool | TraceSettings = False
    users: dict[str, Any] = field(default_factory=dict)
    secrets: list[Text] = field(default_factory=list)
    system_prompt: str | None = None
    public: list[Text] = field(default_factory=list)
    memory: Literal["conversation", "user", "none"] = "conversation"
    version: str = ""

    @property
    def tracing(self) -> TraceSettings | None:
        return TraceSettings() if self.traces is True else self.traces or None


class JudgeSettings(Endpoint, kw_only=True):
    model: Text
    params: dict[str, Any] = field(default_factory=dict)


class IgnoreRule(Section):
    """Failures to waive. `check`, `case` and `suite` are globs; every one that is given must match."""

    check: Text | None = None
    case: Text | None = None
    suite: Text | None = None
    reason: str = ""
    expires: datetime.date | None = None

    def __post_init__(self) -> None:
        if not (self.check or self.case or self.suite):
            raise ValueError("an ignore rule needs check, case or suite")

    def __str__(self) -> str:
        return ", ".join(f"{key} {value}" for key in ("check", "case", "suite") if (value := getattr(self, key)))


class ConfigFile(Section):
    """The top of `gate.yaml`. Targets and the judge are read on use, so that only their variables have to be set."""

    targets: dict[str, dict[str, Any]] = field(default_factory=dict)
    judge: dict[str, Any] | None = None
    plugins: list[Text] = field(default_factory=list)
    ignore: list[IgnoreRule] = field(default_factory=list)
    thresholds: dict[str, Annotated[float, Meta(ge=0)]] = field(default_factory=dict)
    rated: Literal["gate", "track"] = "gate"
    empty_actions: Literal["none", "any"] | None = None
    exact_actions: bool = False
    repeat: Repeat | None = None
    pass_rate: PassRate | None = None
    concurrency: Annotated[int, Meta(ge=1, le=MOST_CONCURRENCY)] = 8
    wait: str = "30"

    def __post_init__(self) -> None:
        parse_time(self.wait)


def parse_time(text: str) -> float:
    """Seconds in `90s`, `2h` or `1h30m`. A bare number is minutes."""
    part = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)"
    text = re.sub(r"(sec(ond)?|min(ute)?|h(ou)?r|day)s?", lambda unit: unit[0][0], text.strip().lower())
    with_unit = text + "m" if re.fullmatch(r"[\d.]+", text) else text
    if not re.fullmatch(rf"(?:{part} ?)+", with_unit):
        raise ValueError(f"{text!r} is not a time; write 90s, 45m or 2h (a bare number is minutes)")
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(part, with_unit))
