"""What `handrail.toml` may hold. Unknown keys are errors, or a misspelt rule would be ignored."""

import re
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictBool, StrictInt

Names = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
Comparisons = dict[str, dict[str, Any]]


def period(text: Any) -> timedelta:
    found = re.fullmatch(r"(\d{1,6})? ?(second|minute|hour|day|week)s?", str(text).strip().lower())
    if not found:
        raise ValueError('write a period such as "day", "30 minutes" or "2 weeks"')
    return timedelta(**{f"{found[2]}s": int(found[1] or 1)})


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class AgentTable(Table):
    name: str = "agent"
    model: str = "local"
    instructions: str = ""
    tools: Names = []
    journal: str | None = None
    secrets: Names = []
    """The names of environment variables, never the secrets themselves."""


class Who(Table):
    tool: Names
    name: str | None = None
    roles: Names | None = None
    unless_roles: Names | None = None


class Scoped(Who):
    when: Comparisons | None = None
    unless: Comparisons | None = None


class Reasoned(Scoped):
    reason: str = ""


class Targets(Scoped):
    values: Names


class Approvers(Scoped):
    by: Names | None = None
    not_requester: StrictBool = False
    expires: Annotated[timedelta, BeforeValidator(period)] | None = None


class Budget(Who):
    limit: Decimal
    per: Annotated[
        timedelta | Literal["run"], BeforeValidator(lambda x: x if x == "run" else period(x))
    ]
    of: str = ""


class WebhookTable(Table):
    url: str
    secret: str
    """The name of an environment variable."""
    content: StrictBool = False


class Document(Table):
    agent: AgentTable | None = None
    limits: dict[str, StrictInt] = {}
    users: dict[str, Names] = {}
    webhook: WebhookTable | None = None
    allow: list[Scoped] = []
    ask: list[Reasoned] = []
    deny: list[Reasoned] = []
    allow_targets: list[Targets] = []
    approvers: list[Approvers] = []
    budget: list[Budget] = []
