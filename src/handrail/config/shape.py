"""What `handrail.toml` may hold. Unknown keys are errors, or a misspelt rule would be ignored."""

import re
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictInt,
    Tag,
)

from handrail.core.values import Effect, small_json

Names = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]
Variable = str
"""The name of the environment variable that holds a secret."""


def _kind(given: Any) -> str:
    return "text" if isinstance(given, str) else "table"


Condition = Annotated[
    Annotated[str, Tag("text")] | Annotated[dict[str, dict[str, Any]], Tag("table")],
    Discriminator(_kind),
]
"""A function as `module:attribute`, or comparisons."""


def period(text: Any) -> timedelta:
    found = re.fullmatch(r"(\d{1,6})? ?(second|minute|hour|day|week)s?", str(text).strip().lower())
    if not found:
        raise ValueError('write a period such as "day", "30 minutes" or "2 weeks"')
    return timedelta(**{f"{found[2]}s": int(found[1] or 1)})


Period = Annotated[timedelta, BeforeValidator(period)]


def _user(given: Any) -> Any:
    """Roles alone are short for a table that holds only them."""
    return given if isinstance(given, dict) else {"roles": given}


def _attributes(given: dict[str, Any]) -> dict[str, Any]:
    """The file's fractions are read as Decimal, and attributes hold plain JSON."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        return float(value) if isinstance(value, Decimal) else value

    return small_json(plain(given), "attributes")


def _limit(given: Any) -> float:
    if type(given) not in (int, Decimal):
        raise ValueError("must be a number")
    return given if isinstance(given, int) else float(given)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class AgentTable(Table):
    name: str = "agent"
    model: str = "local"
    instructions: str = ""
    tools: Names = []
    grounding: Literal["flag", "strict"] | None = None
    journal: str | None = None
    secrets: Names = []
    """The names of environment variables, never the secrets themselves."""


class Who(Table):
    tool: Names
    name: str | None = None
    roles: Names | None = None
    unless_roles: Names | None = None


class Scoped(Who):
    when: Condition | None = None
    unless: Condition | None = None


class Function(Table):
    function: str


class Reasoned(Scoped):
    reason: Annotated[
        Annotated[str, Tag("text")] | Annotated[Function, Tag("table")], Discriminator(_kind)
    ] = ""


class Targets(Scoped):
    values: Names


class Directory(Scoped):
    values: Function | Names


class Approvers(Scoped):
    by: Names | None = None
    count: StrictInt = 1
    not_requester: StrictBool = False
    expires: Period | None = None
    remind_before: Period | None = None
    escalate_to: Names | None = None
    escalate_after: Period | None = None


class Budget(Who):
    limit: Decimal
    per: Annotated[
        timedelta | Literal["run"], BeforeValidator(lambda x: x if x == "run" else period(x))
    ]
    of: str = ""


class Rates(Table):
    input: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_1h: Decimal | None = None


Pricing = Annotated[
    Annotated[str, Tag("text")] | Annotated[Rates, Tag("table")], Discriminator(_kind)
]
"""A model's rates, or the name of a public model whose prices apply to it."""


class Cap(Table):
    limit: Decimal
    per: Period
    each: Literal["principal", "tenant"] | None = None
    at_once: StrictInt | None = None


class Console(Table):
    url: str
    """Where people reach it, for the links in notifications."""


class NotifierTable(Table):
    tenant: Annotated[str, Field(pattern=r"\S")] | None = None


class WebhookTable(NotifierTable):
    url: str
    secret: Variable
    content: StrictBool = False
    events: Names | None = None


class ForApprovers(NotifierTable):
    roles: Names | None = None
    all_tenants: StrictBool = False


class SlackTable(ForApprovers):
    token: Variable
    signing_secret: Variable
    team: str
    channel: str
    users: dict[str, str] = {}
    """Slack's member ids, each with a name in `[users]`."""
    api_url: str = "https://slack.com/api/"


class EmailTable(ForApprovers):
    to: Names
    events: Names | None = None


_ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)


class Data(Table):
    folder: str = "handrail-data"


Columns = dict[str, str] | Names


class Rows(Table):
    """`[clients]`, `[products]`, or `[tables.NAME]` for any other table."""

    database: str | None = None
    """A URL with no password, a SQLite file, or the name of an environment variable."""
    table: str | None = None
    columns: Columns | None = None
    search: Names | None = None
    description: str | None = None
    currencies: dict[str, str] | None = None
    own_rows: dict[str, str] | None = None


def _other_tables(given: dict[str, Rows]) -> dict[str, Rows]:
    for name, rows in given.items():
        if name in ("clients", "products"):
            raise ValueError(f"write [{name}] instead of [tables.{name}]")
        if rows.search is not None:
            raise ValueError(f"to search {name} by words, write a [[search]] table")
    return given


class Import(Table):
    """`[imports.NAME]`: the options of `handrail import NAME`, kept for the next file."""

    columns: dict[str, str] = {}
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    types: dict[str, str] = {}
    encoding: str | None = None


class Search(Table):
    name: str
    description: str
    database: str
    table: str
    columns: Columns
    search: Names = ["name"]
    identifies: StrictBool = False


class Service(Table):
    api_key: Variable | None = None
    base_url: str | None = None


class Mail(Table):
    host: str
    sender: str
    port: Annotated[StrictInt, Field(gt=0, lt=65536)] | None = None
    security: Literal["starttls", "tls", "none"] | None = None
    username: str | None = None
    password: Variable | None = None
    ca_file: str | None = None
    allow: Names | None = None


class Operation(Table):
    name: str | None = None
    description: str | None = None
    effect: Effect | None = None
    trusted: StrictBool | None = None
    outbound: StrictBool | None = None
    idempotent: StrictBool | None = None
    targets: Names | None = None
    timeout: float | None = None


class OpenApi(Table):
    document: str
    operations: Names
    base_url: str | None = None
    credentials: dict[str, Variable] = {}
    headers: dict[str, Variable] = {}
    options: dict[str, Operation] = {}


class ClientCredentials(Table):
    issuer: str
    client_id: str
    client_secret: Variable
    scopes: Names = []


class Mcp(Table):
    tools: Names
    options: dict[str, Operation] = {}
    command: list[str] | str | None = None
    env: dict[str, str] | Names = []
    plain: Names = []
    """The variables and headers that are not secret."""
    cwd: str | None = None
    url: str | None = None
    token: Variable | None = None
    headers: dict[str, Variable] = {}
    oauth: ClientCredentials | None = None
    file: str | None = None
    """A JSON file with `mcpServers`."""
    entry: str | None = None
    prefix: str | None = None
    timeout: float | None = None
    may_ask: Names = []
    resources: StrictBool | None = None
    """Whether a gateway offers the server's resources and prompts. By default, rules decide."""


class Temporal(Table):
    address: str = "localhost:7233"
    namespace: str = "default"
    api_key: Variable | None = None
    tls: StrictBool = False


class User(Table):
    roles: Names = []
    tenant: Annotated[str, Field(pattern=r"\S")] | None = None
    attributes: Annotated[dict[str, Any], AfterValidator(_attributes)] = {}


class Document(Table):
    agent: AgentTable | None = None
    data: Data = Data()
    clients: Rows = Rows()
    products: Rows = Rows()
    tables: Annotated[dict[str, Rows], AfterValidator(_other_tables)] = {}
    imports: dict[str, Import] = {}
    weather: Service = Service()
    stocks: Service = Service()
    mail: Mail | None = None
    search: list[Search] = []
    openapi: list[OpenApi] = []
    mcp: dict[str, Mcp] = {}
    temporal: Temporal | None = None
    limits: dict[str, Annotated[Any, BeforeValidator(_limit)]] = {}
    prices: dict[str, Pricing] = {}
    spending_cap: Annotated[list[Cap], _ONE_OR_MORE] = []
    users: dict[str, Annotated[User, BeforeValidator(_user)]] = {}
    console: Console | None = None
    webhook: Annotated[list[WebhookTable], _ONE_OR_MORE] = []
    slack: Annotated[list[SlackTable], _ONE_OR_MORE] = []
    email: Annotated[list[EmailTable], _ONE_OR_MORE] = []
    allow: list[Scoped] = []
    ask: list[Reasoned] = []
    deny: list[Reasoned] = []
    confirm: list[Reasoned] = []
    allow_targets: list[Targets] = []
    directory: list[Directory] = []
    approvers: list[Approvers] = []
    budget: list[Budget] = []

    def sections(self) -> dict[str, Rows]:
        """Return the section of each table, by the table's name."""
        return {"clients": self.clients, "products": self.products, **self.tables}
