"""Which secrets go with an operation, and where."""

import base64
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from dataclasses import field as data_field

from handrail.core.errors import UsageError
from handrail.integrations.openapi.document import Document, Operation, field, suggestion
from handrail.tools.secrets import Secrets

Slot = tuple[str, str]
"""A place (header, query or cookie) and a name there."""

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def folded(place: str, name: str) -> Slot:
    """Normalise a slot, so that names which some server treats as equal compare equal."""
    return place, re.sub(r"[-_. ]", "_", name.partition("[")[0].strip().lower())


def fits_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


@dataclass(frozen=True)
class Access:
    values: dict[Slot, str] = data_field(repr=False)
    reserved: set[Slot]
    """Folded slots, which no argument may fill."""
    missing: str
    """What must be configured before a request can be sent, if anything."""


class Credentials:
    def __init__(
        self, document: Document, credentials: Mapping[str, str], headers: Mapping[str, str]
    ) -> None:
        self._document = document
        self._schemes = field(field(document.root, "components", {}), "securitySchemes", {})
        self._given: dict[str, str] = {}
        self._headers = {name: _checked(name, text) for name, text in headers.items()}
        hidden = [*self._headers.values()]
        for name, text in credentials.items():
            if name not in self._schemes:
                hint = suggestion(name, self._schemes)
                raise UsageError(f"The document has no security scheme {name}. {hint}")
            if not (slot := self._slot(name)):
                raise UsageError(f"The security scheme {name} is of an unsupported kind.")
            kind = self._kind(name)
            if not (secret := _checked(name, text, any_text=kind == "basic")):
                continue
            hidden.append(secret)
            if kind == "basic":
                user, colon, password = secret.partition(":")
                if not colon:
                    raise UsageError(f"Write the credential {name} as user:password.")
                # Some services take a key as the user's name, beside a dummy password.
                hidden.append(password if len(password) >= 4 else user)
                secret = base64.b64encode(secret.encode()).decode()
            self._given[name] = secret if kind == "apikey" else f"{_PREFIXES[kind]} {secret}"
            hidden.append(secret)
            if slot[0] != "query" and not HEADER_NAME.fullmatch(slot[1]):
                raise UsageError(f"The security scheme {name} has no valid name.")
        for name in self._headers:
            if not HEADER_NAME.fullmatch(name):
                raise UsageError(f"{name!r} cannot name a header.")
        hidden += [each.partition(" ")[2] for each in hidden]  # the token of "Bearer token"
        self.secrets = Secrets(each for each in hidden if len(each.strip()) >= 4)

    def access(self, operation: Operation, declared: Collection[Slot]) -> Access:
        """Choose an operation's secrets. Some operations list their key among `declared`."""
        owner = operation.node if "security" in operation.node else self._document.root
        choices = [list(self._document.follow(each)) for each in field(owner, "security", [])]
        slots = {
            name: slot
            for name in (*self._given, *(name for choice in choices for name in choice))
            if (slot := self._slot(name))
        }
        fixed = {folded("header", name) for name in self._headers}
        ready = {*self._given, *(name for name in slots if folded(*slots[name]) in fixed)}
        met = [choice for choice in choices if ready.issuperset(choice)]
        chosen = next(filter(None, met), [])  # anonymous access comes last
        values = {
            slots[name]: secret
            for name, secret in self._given.items()
            if name in chosen or folded(*slots[name]) in declared
            if folded(*slots[name]) not in fixed
        }
        values |= {("header", name): text for name, text in self._headers.items()}
        missing = [f"the header {name}" for name, text in self._headers.items() if not text]
        if choices and not met:
            missing.append(f"the credential {' or '.join(map(' with '.join, choices))}")
        reserved = fixed | {folded(*slot) for slot in slots.values()}
        return Access(values, reserved, " and ".join(missing))

    def _kind(self, name: str) -> str:
        scheme = self._document.follow(self._schemes.get(name, {}))
        kind = field(scheme, "type", "")
        return str(field(scheme, "scheme", "") if kind == "http" else kind).lower()

    def _slot(self, name: str) -> Slot | None:
        if self._kind(name) in _PREFIXES:
            return "header", "Authorization"
        scheme = self._document.follow(self._schemes.get(name, {}))
        if self._kind(name) == "apikey" and scheme.get("in") in ("header", "query", "cookie"):
            return scheme["in"], field(scheme, "name", "")
        return None


_PREFIXES = {"basic": "Basic", "bearer": "Bearer", "oauth2": "Bearer", "openidconnect": "Bearer"}


def _checked(name: str, secret: str | None, *, any_text: bool = False) -> str:
    """Check a secret. An empty one passes: its variable is unset, which a call will report."""
    secret = secret or ""
    if not isinstance(secret, str) or not (any_text or fits_header(secret.strip())):
        raise UsageError(f"The secret for {name} must be one line of ASCII text.")
    if 0 < len(secret.strip()) < 4:
        raise UsageError(f"The secret for {name} is too short to hide: under 4 characters.")
    return secret.strip()
