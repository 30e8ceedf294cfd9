"""An Agentforce target's settings, and what its specs add to them."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from gate.config.settings import TargetSettings
from gate.config.target import Target
from gate.errors import Invalid
from gate.model.suite import Suite
from gate.readers.agentforce.checks import plain_topic
from gate.suites.agentforce.definition import (
    API_NAME_RULE,
    COMPARISONS,
    Definition,
    Variant,
    is_agent_name,
    is_api_name,
)

USE_EVALUATION = "use `runner: evaluation` (--runner evaluation)"


class AgentforceSettings(TargetSettings, kw_only=True):
    """The settings of an Agentforce target.

    `url` is the org's instance URL, and `version` pins the agent's version. The environment fills the gaps.
    """

    timeout: Annotated[float, Meta(gt=0, description="Seconds allowed for one answer.")] = 300.0
    agent: str = ""
    runner: Literal["testing-center", "studio", "evaluation"] | None = None
    """By default, the one that the spec is written for."""
    api_name: str = ""
    deploy: bool = True
    target_org: str = ""
    access_token: str = ""
    auth_url: str = ""
    client_id: str = ""
    client_secret: str = ""
    username: str = ""
    jwt_key: str = ""
    login_url: str = ""
    api_url: str = ""
    api_version: str = ""
    version: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.oauth or self.token_command:
            raise ValueError("Agentforce signs in by itself; give client_id and client_secret, or access_token")
        if self.api_name and not is_api_name(self.api_name):
            raise ValueError(f"api_name (--api-name) {self.api_name!r} must be {API_NAME_RULE}")
        if self.agent and not is_agent_name(self.agent):
            raise ValueError(f"agent {self.agent!r} is not an API name; give that, not the agent's label")
        # On Windows sf is a batch file, whose arguments pass through a shell.
        if self.target_org and not re.fullmatch(r"\w[\w@.+ -]*", self.target_org):
            raise ValueError(f"target_org (--target-org) {self.target_org!r} is not an alias or a username")

    def variant_for(self, definition: Definition) -> Variant:
        return "studio" if self.runner == "studio" else definition.variant


def fit_to_suites(target: Target[AgentforceSettings], suites: Sequence[Suite]) -> None:
    """Refuse, offline, the suites that the target's runner cannot run."""
    settings = target.settings
    if target.users:
        raise Invalid(f"target {target.name!r}: Agentforce is tested as one user; remove `users`")
    for suite in suites:
        if suite.native and settings.agent not in ("", suite.native.subject_name):
            message = f"the spec tests {suite.native.subject_name}, and target {target.name!r} is {settings.agent}"
            raise Invalid(message, file=suite.file)
    if settings.runner == "evaluation":
        _choose_the_agent(target, suites)
        _use_plain_topics(suites)
    else:
        _vet_definitions(settings, suites)


def _choose_the_agent(target: Target[AgentforceSettings], suites: Sequence[Suite]) -> None:
    settings = target.settings
    specs: list[Definition] = [suite.native for suite in suites if suite.native]
    subjects = {(spec.subject_name, settings.version or spec.subject_version or "") for spec in specs}
    if len(subjects) > 1:
        raise Invalid("the specs name different agents or versions, and an evaluation run tests one; run them apart")
    settings.agent, settings.version = subjects.pop() if subjects else (settings.agent or target.name, settings.version)
    if not is_agent_name(settings.agent):
        raise Invalid(f"{settings.agent!r} is not an agent's API name; set `agent` on the target, or subjectName")


def _use_plain_topics(suites: Sequence[Suite]) -> None:
    """Take the generated parts off the suites' topics, as replies name theirs without them."""
    for case in (case for suite in suites for case in suite.cases):
        for section in (case.never, *(section for turn in case.turns for section in (turn.expect, turn.never))):
            if "route" in section:
                section["route"] = [plain_topic(topic) for topic in section["route"]]


def _vet_definitions(settings: AgentforceSettings, suites: Sequence[Suite]) -> None:
    files: dict[tuple[Variant, str], str] = {}
    for suite in suites:
        definition: Definition | None = suite.native
        if definition is None:
            message = f"the {settings.runner or 'testing-center'} runner runs only Agentforce specs; {USE_EVALUATION}"
            raise Invalid(message, code="unobservable", file=suite.file)
        variant = settings.variant_for(definition)
        if settings.runner not in (None, variant):
            raise Invalid("this is a Studio spec; use `runner: studio` (--runner studio)", file=suite.file)
        for test in definition.tests if variant != definition.variant else ():
            if any(expectation.name in COMPARISONS for expectation in test.expectations):
                message = f"case {test.number}: Studio has no custom evaluations; use `runner: testing-center`"
                raise Invalid(message, code="unobservable", file=suite.file, line=test.line)
        name = settings.api_name or definition.api_name
        if (first := files.setdefault((variant, name.lower()), suite.file)) != suite.file:
            raise Invalid(f"this spec and {first} would both be the definition {name}", file=suite.file)
