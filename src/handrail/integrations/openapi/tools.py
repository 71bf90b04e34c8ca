"""One tool for each operation that the user lists."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from handrail.core.errors import ToolError, UsageError
from handrail.core.values import Declaration
from handrail.integrations.openapi import outbound, paging, redirects, replies
from handrail.integrations.openapi.credentials import Credentials, folded
from handrail.integrations.openapi.document import Document, Node, Operation
from handrail.integrations.openapi.inputs import OURS, declared_parameters, inputs_of
from handrail.integrations.openapi.paths import PathTemplate
from handrail.integrations.openapi.requests import Requests
from handrail.integrations.openapi.routes import Routes
from handrail.text import exact_json
from handrail.text.strings import shorten
from handrail.toolbox import web
from handrail.tools.options import Options
from handrail.tools.results import File
from handrail.tools.secrets import Secrets
from handrail.tools.tool import Tool

_MAX_DESCRIPTION = 2000
_SHARE_OF_TIMEOUT = 0.9  # time out before the gate does, since only we can name the cause


class OperationOptions(Options, total=False):
    """The options of `@tool`, and a name and description to replace the document's.

    Handrail infers `outbound` and `targets` from the arguments that take a URL or a host. Your
    `targets` replace the inferred targets. If you set `outbound`, nothing is inferred.

    An argument counts as a URL, in any location and at any depth of the body, if any of these shows
    it. Numbers, booleans and enums never count.

    - Its format (`uri`, `iri`, `hostname` or `ipv4`), its pattern or its default.
    - Its name, such as `url`, `imageUrl`, `redirect_uri`, `host`, `domain`, `callback` or
      `webhook`, but not `webhook_id`.
    - Its title or description.
    - Its examples, unless they are behind a `$ref`.
    - The operation's `callbacks`.

    The first sentence of the operation's summary or description may say that it fetches a URL. If
    no required argument is known to be that URL, every text argument without a default counts.

    A single call of a read is also outbound if any other argument holds a URL, or a host with a
    path or a query. An e-mail address, a file name, a version and `owner/repo` do not count. Nor
    does a bare host, since it looks like a file name.

    If the URL is inside an object or a sentence, the whole argument is the target. The call then
    needs approval after untrusted text, even if the user typed the URL. A write that has other
    arguments too gets no targets, since a typed URL says nothing of what else the write changes.
    """

    name: str
    """The tool's name. The default is made from the `operationId`, or the method and path."""
    description: str
    """What the model is told. The default is the operation's summary and description."""


class _OperationTool(Tool[..., Any]):
    credentials: Secrets
    may_be_outbound: bool
    """True unless the user has set `outbound` either way."""

    @property
    def secrets(self) -> Secrets:
        return self.credentials

    def declaration_for(self, arguments: str) -> Declaration:
        """A read is outbound whenever it is given a URL, since the service may fetch it."""
        declared = self.declaration
        if declared.effect != "read" or not self.may_be_outbound:
            return declared
        urls = outbound.given_urls(exact_json.loads(arguments), self.spec.input_schema)
        targets = tuple(sorted({*declared.targets, *urls}))
        return replace(declared, outbound=True, targets=targets) if urls else declared


def openapi_tools(
    document: str | os.PathLike[str] | Mapping[str, Any],
    operations: Sequence[str] | Mapping[str, OperationOptions],
    *,
    base_url: str | None = None,
    credentials: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
) -> list[Tool[..., Any]]:
    """Return a tool for each operation that you list from an OpenAPI document.

    A GET is a read, and every other method is irreversible unless its options say otherwise. An
    operation that takes a URL or a host is `outbound`, with those arguments as its targets.

    **Arguments.** Each parameter is sent in its `style` and `explode`, and numbers keep every
    digit. A body's `readOnly` fields are left out. The body is one argument, `body`, if a field
    shares a name with a parameter, or if the body is optional and has required fields. Two
    parameters with one name get prefixes, as in `path_id` and `query_id`. A name that providers
    refuse is respelt, so `filter[status]` becomes `filter_status`. `X-HTTP-Method-Override` is
    never an argument.

    **Slashes.** A slash in a path value is sent as `/` if the parameter has `x-multi-segment`,
    `allowReserved`, `x-ms-skip-url-encoding` or `format: path`. The same holds if the path has
    `{+path}`, `{path+}`, `{*path}`, `{path*}`, `{path=**}`, `{path:path}` or `{path:.*}`. A slash
    is sent as `%2F` if the parameter's description has "URL-encoded path" or `%2F`. `/a` and `a//b`
    are always refused.

    **Pages.** The arguments for the next page are those that differ in the query of the `Link`
    header's `rel="next"`. A header such as `X-Next-Page`, `X-Next-Cursor` or `x-ms-continuation`
    gives the value of the one argument that is named like it. Totals come from headers such as
    `X-Total-Count`, `X-Total`, `X-Total-Pages` and `Content-Range`. They are left out if the reply
    holds the whole list.

    **Redirects.** A redirect to a host that cannot be resolved is refused, even behind a proxy. A
    service on loopback may redirect to loopback, even with plain `http`.

    Args:
        document: An OpenAPI 3.0 or 3.1 document, or the path of its JSON or YAML file. In YAML,
            dates, `on`, `no`, `010` and all keys are read as text. Local references may be
            recursive.
        operations: A list in which each operation is an `operationId` or `"METHOD /path"`, or a
            mapping from each such name to its options.
        base_url: The service's address. The default is the document's first server, whose variables
            take their defaults.
        credentials: Secrets, by the name of their security scheme.
        headers: Secret headers that go with every request. If a value is empty, each call fails as
            not configured.
    """
    if isinstance(operations, str) or not all(isinstance(name, str) for name in operations):
        raise UsageError('Give the operations as a list of names, such as ["getOrder"].')
    source = Document(document)
    keys = Credentials(source, credentials or {}, headers or {})
    routes = Routes(source)
    tools: dict[str, Tool[..., Any]] = {}
    for name in operations:
        operation = source.operation(name)
        options = (operations[name] or {}) if isinstance(operations, Mapping) else {}
        try:
            if not isinstance(options, Mapping):
                raise UsageError('Give its options as a mapping, such as {"effect": "read"}.')
            made = _tool(source, routes, operation, dict(options), base_url, keys)
            if tools.setdefault(made.name, made) is not made:
                raise UsageError(f"Another is named {made.name} too. Give one the option name.")
        except UsageError as error:
            raise UsageError(f"Operation {name}: {error}") from None
    return list(tools.values())


def _tool(
    document: Document,
    routes: Routes,
    operation: Operation,
    options: dict[str, Any],
    base_url: str | None,
    keys: Credentials,
) -> Tool[..., Any]:
    declared = declared_parameters(document, operation)
    access = keys.access(operation, {folded(each.place, each.name) for each in declared})
    inputs = inputs_of(document, operation, declared, access.reserved | OURS)
    address, service = document.address(operation, base_url), document.title
    requests = Requests(address, PathTemplate(routes, operation), inputs, access)
    followed = redirects.announced(operation)

    def handler(arguments: dict[str, Any]) -> str | File:
        if access.missing:
            raise ToolError(f"{service} is not configured: it needs {access.missing}.")
        url, headers, content = requests.build(arguments)
        seconds, is_read = made.timeout * _SHARE_OF_TIMEOUT, made.declaration.effect == "read"
        deadline = time.monotonic() + seconds
        try:
            reply = web.send(
                service, operation.method, url, seconds, headers=headers, content=content
            )
            if is_read and str(reply.status) in followed:
                follower = redirects.Redirects(service, requests, keys.secrets)
                reply = follower.follow(reply, url, headers, deadline)
            hide = keys.secrets.removed_from
            said = {name: hide(text) for name, text in reply.headers.items()}
            more = paging.describe(said, hide(url), inputs, may_repeat=is_read)
            return replies.result(service, reply, keys.secrets, more)
        except web.NoReply as error:
            if is_read:
                raise ToolError(str(error)) from None
            raise  # the service may have acted, so the gate must call the outcome unknown

    if operation.method == "GET":
        options.setdefault("effect", "read")
    schema = _without_secrets(inputs.schema, keys)
    is_unjudged = "outbound" not in options
    if is_unjudged and (urls := outbound.url_arguments(operation, inputs)):
        _declare_outbound(options, schema["properties"], urls)
    name = options.pop("name", None) or _name(operation)
    description = keys.secrets.removed_from(
        str(options.pop("description", None) or _description(operation))
    )
    plain: Tool[..., Any] = Tool.from_schema(name, description, schema, handler, **options)
    made = _OperationTool(plain.spec, handler, cast(Options, options))
    made.credentials, made.may_be_outbound = keys.secrets, is_unjudged
    return made


def _declare_outbound(options: dict[str, Any], properties: Node, urls: list[str]) -> None:
    options["outbound"] = True
    # Targets let a write run unasked, and a typed URL says nothing of what else the write changes.
    is_wider = options.get("effect") == "write" and len(urls) < len(properties)
    if "targets" in options or is_wider:
        return
    options["targets"] = urls
    for part in (properties[name] for name in urls if "default" in properties[name]):
        # The gate refuses a call that omits a target with a default, but the service applies this.
        default = exact_json.dumps(part.pop("default"))
        part["description"] = f"{part.get('description', '')} Default: {default}".lstrip()


def _name(operation: Operation) -> str:
    words = operation.id or f"{operation.method.lower()} {operation.path}"
    return re.sub(r"[^\w.-]+", "_", words).strip("_")[:128]


def _description(operation: Operation) -> str:
    texts = (str(operation.node.get(key) or "").strip() for key in ("summary", "description"))
    joined = "\n\n".join(dict.fromkeys(filter(None, texts)))
    return shorten(joined, _MAX_DESCRIPTION) or operation.route


def _without_secrets(node: Any, keys: Credentials) -> Any:
    """Remove secrets from a schema, whose descriptions or defaults may quote a real key."""
    if isinstance(node, list):
        return [_without_secrets(item, keys) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: keys.secrets.removed_from(value)
        if key in ("title", "description", "default") and isinstance(value, str)
        else _without_secrets(value, keys)
        for key, value in node.items()
    }
