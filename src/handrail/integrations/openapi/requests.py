"""Building an HTTP request from validated arguments. An error here means nothing was sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from handrail.core.errors import ToolError
from handrail.integrations.openapi.credentials import Access, fits_header, folded
from handrail.integrations.openapi.inputs import FORM, OURS, Body, Inputs
from handrail.integrations.openapi.paths import PathTemplate
from handrail.integrations.openapi.styles import Parameter, as_text, escaped
from handrail.text import exact_json
from handrail.text.strings import shorten

_MAX_URL = 60_000  # the client's own limit is a little higher, and its error looks like a lost call


@dataclass(frozen=True)
class Requests:
    address: str
    path: PathTemplate
    inputs: Inputs
    access: Access

    def build(self, arguments: dict[str, Any]) -> tuple[str, dict[str, str], bytes | None]:
        """Return the URL, the headers and the body."""
        in_path = {}
        pairs: dict[str, list[tuple[str, str]]] = {"query": [], "cookie": [], "header": []}
        for name, parameter in self.inputs.parameters.items():
            value = arguments.get(name)
            if parameter.place == "path":
                in_path[parameter.name] = parameter, value
            elif value is not None:
                pairs[parameter.place] += self._pairs(name, parameter, value)
        for (place, name), secret in self.access.values.items():
            pairs[place].append((name, escaped(secret) if place == "query" else secret))
        query = _joined(pairs["query"])
        url = self.address + self.path.filled(in_path) + (query and f"?{query}")
        if len(url) > _MAX_URL:
            raise ToolError("Nothing was sent: the arguments are too long for a URL.")
        headers = {"accept": "application/json, */*;q=0.5"}
        content = None
        if (body := self.inputs.body) and (content := _content(body, arguments)) is not None:
            headers["content-type"] = body.media_type
        headers |= {name.lower(): text for name, text in pairs["header"]}
        if cookies := [f"{name}={text}" for name, text in pairs["cookie"]]:
            headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), *cookies]))
        return url, headers, None if content is None else content.encode()

    def _pairs(self, name: str, parameter: Parameter, value: Any) -> list[tuple[str, str]]:
        if parameter.place == "header":
            if not fits_header(text := parameter.text(value, as_text)):
                raise ToolError(f"Nothing was sent: {name} must be one line of ASCII text.")
            return [(parameter.name, text.strip())]
        pairs = parameter.pairs(value)
        # An exploded object chooses its own names, which must not pass for a key or a parameter.
        taken = {folded(each.place, each.name) for each in self.inputs.parameters.values()}
        taken = (taken | self.access.reserved | OURS) - {folded(parameter.place, parameter.name)}
        for key, _ in pairs:
            if folded(parameter.place, key) in taken:
                raise ToolError(f"Nothing was sent: {name} cannot set {shorten(key, 60)}.")
        if parameter.place == "cookie":
            return [(key if key == parameter.name else escaped(key), text) for key, text in pairs]
        return pairs


def _content(body: Body, arguments: dict[str, Any]) -> str | None:
    if body.fields is None:
        if "body" not in arguments:
            return None
        value = arguments["body"]
    else:
        value = {name: arguments[name] for name in body.fields if name in arguments}
        if not value and not body.required:
            return None
    if body.media_type != FORM:
        return exact_json.dumps(value)
    if not isinstance(value, dict):
        raise ToolError("Nothing was sent: body must be an object, since it is sent as a form.")
    pairs = []
    for name, item in value.items():
        plain = Parameter(name, "query", "form", explode=True, is_json=isinstance(item, dict))
        for key, text in body.styles.get(name, plain).pairs(item):
            if key != name and key in (*value, *(body.fields or ())):
                raise ToolError(f"Nothing was sent: {name} cannot set {shorten(key, 60)}.")
            pairs.append((key, text))
    return _joined(pairs)


def _joined(pairs: Iterable[tuple[str, str]]) -> str:
    return "&".join(f"{escaped(name)}={text}" for name, text in pairs)
