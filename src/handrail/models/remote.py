"""Asking a hosted model: encode the request, send it, decode the reply and explain a failure."""

import contextlib
import inspect
import json
import os
import threading
from abc import abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from handrail.core.errors import (
    Cause,
    ChoiceRefused,
    ContextOverflow,
    FilesRefused,
    ModelError,
    UsageError,
)
from handrail.core.messages import Reply, Request, SentRequest
from handrail.formats import adapt, failures, recipes, text_calls
from handrail.formats.bodies import Bodies
from handrail.formats.wire import Dialect, Format, Json, Reported
from handrail.models import price_list, reading, sending
from handrail.models.base import Model, OnText, Report
from handrail.models.transport import BrokenOff, Silent, Transport, Unreachable, shown
from handrail.support.threads import in_thread, submit, waited
from handrail.text.strings import clean
from handrail.views.history import with_stale_reasoning

Settings = Mapping[str, Any] | None

_MAKERS_HOSTS = ("api.anthropic.com", "api.openai.com")
_NOT_SETTINGS = {
    *("model", "messages", "input", "system", "instructions", "stream", "previous_response_id"),
    *("tools", "tool_choice", "mcp_servers"),
}
_PASSING: dict[int | None, Cause] = {
    None: "cut",  # an error inside a reply that began well
    408: "slow",
    429: "busy",
    502: "unreachable",
    503: "busy",
    504: "slow",
    529: "busy",
}


class _StaleThinking(ModelError):
    pass


class RemoteModel(Model):
    sdk_name: ClassVar[str]
    format: Format
    address_hint = "Check the address: it often ends in /v1."
    read_stream = staticmethod(reading.streamed)
    notes_requests = True
    _api_key: str | None = None

    def __init__(
        self, model: str, dialect: Dialect, key_variable: str, client: Any, settings: Settings
    ) -> None:
        if not model.strip():
            raise UsageError(f"Name the model, as in {dialect.provider}:NAME.")
        if client is not None and not inspect.iscoroutinefunction(getattr(client, "post", None)):
            raise UsageError(
                f"Pass the SDK's async client, such as Async{type(client).__name__}. "
                "It serves blocking calls too."
            )
        self.name = f"{dialect.provider}:{model}"
        if client is not None and client.base_url.host not in _MAKERS_HOSTS:
            # Another cloud or server cannot read this provider's reasoning, nor stand in for it.
            self.name += f"@{shown(client.base_url)}"
            dialect = replace(dialect, provider=f"{dialect.provider}@{shown(client.base_url)}")
        self.model, self.dialect, self.key_variable = model, dialect, key_variable
        self._bodies = Bodies(self.format, dialect, {"model": model, **checked(settings)})
        self._recipes: dict[tuple[bool, str], str] = {}
        self._client, self._connecting = client, threading.Lock()
        self._connected: tuple[str, Transport] | None = None
        self._price_lists: dict[str, Future[price_list.PriceList | None]] = {}

    @abstractmethod
    def _connect(self, key: str) -> Transport:
        """Make the transport of a model with no `client`. Raises ModelError if it lacks a key."""

    @abstractmethod
    def _address(self) -> str:
        """The base URL of a model with no `client`."""

    def knows_cost(self) -> bool:
        address = self._address() if self._client is None else self._client.base_url
        try:
            prices = price_list.at(shown(address))
        except ValueError:  # it is no address
            return False
        return bool(prices and (prices.reports_cost or price_list.find(prices, self.model)))

    async def prepare(self, report: Report) -> None:
        await self._transport()

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        if not self.dialect.takes(request, self.model):
            raise ChoiceRefused(f"{self.name} does not take this tool_choice.")
        names = [adapt.wire_name(spec.name) for spec in request.tools]
        held = text_calls.HeldText(on_text, names, request) if on_text else None
        try:
            reply = await self._ask(request, held.add if held else None)
        except _StaleThinking:  # a different request, without the blocks that were refused
            stale = replace(request, messages=tuple(with_stale_reasoning(request.messages)))
            with sending.marked(is_stale=True):
                reply = await self._ask(stale, held.add if held else None)
        if reply.stop != "malformed":
            reply = text_calls.from_native(reply, names, request)
        if held:
            held.finish(reply)
        return self._bodies.with_own_names(reply, request)

    def body(self, request: Request) -> Json:
        return self._bodies.as_data(request, stream=False)

    async def _ask(self, request: Request, on_text: OnText, fields: Json | None = None) -> Reply:
        transport, stream = await self._transport(), on_text is not None
        body = self._bodies.as_bytes(request, stream, fields)
        if (recipe := self._recipes.get(key := (stream, repr(fields)))) is None:
            whole = self._bodies.fixed | (fields or {})
            recipe = recipes.write(self.format, self.dialect, whole, stream, transport.is_sdk)
            self._recipes[key] = recipe
        with sending.Tries(SentRequest(clean(self.name), recipe, recipes.checksum(body))) as tries:
            try:
                return await self._send(body, on_text, transport, tries)
            except Reported as error:
                failure = failures.read(error.body, error.status, transport.secrets)
                tries.failed(failure.message, error.status)
                return self._failed(error, failure, request)

    async def _send(
        self, body: bytes, on_text: OnText, transport: Transport, tries: sending.Tries
    ) -> Reply:
        """Raises Reported for an error that the server gave, and ModelError for any other."""
        if price_list.may_be_listed(at := transport.address) and at not in self._price_lists:
            self._price_lists[at] = submit(partial(price_list.at, at))  # while the model works
        try:
            async with contextlib.aclosing(transport.post(body, bool(on_text), tries)) as chunks:
                if on_text:
                    whole = await self.read_stream(chunks, self.format.Stream(), on_text)
                else:
                    whole = reading.parsed(await reading.joined(chunks))
            return await self._priced(self.format.decode(whole, self.dialect), whole, at)
        except Reported:
            raise
        except reading.TooLarge:
            raise ModelError(
                f"The reply of {self.name} passed the limit of {reading.MAX_REPLY_BYTES / 1e6:g} "
                f"MB or {reading.MAX_EVENTS:,} events, and was dropped. "
                "Check the server, or lower max_tokens, then resume."
            ) from None
        except BrokenOff:
            raise ModelError(
                f"The reply of {self.name} was cut off: the stream ended before the reply did. "
                "Resume to ask again.",
                cause="cut",
            ) from None
        except Silent:
            raise ModelError(
                f"{self.name} took the request, and then sent nothing for too long. "
                "Check the server, then resume.",
                cause="slow",
            ) from None
        except Unreachable as error:
            raise ModelError(
                f"Cannot reach {self.name} at {transport.address}: "
                f"{failures.redacted(error.reason, transport.secrets)}. "
                "Check the address and that the server is running, then resume.",
                cause="unreachable",
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ModelError(
                f"The server at {transport.address} did not answer in the {self.format.NAME} "
                f"format. {self.address_hint}",
                cause="setup",
            ) from error
        except Exception as error:  # an SDK's own, or one from a cloud's credential library
            reason = failures.redacted(str(error), transport.secrets)
            raise ModelError(f"{self.name} failed: {type(error).__name__}: {reason}") from None

    async def _priced(self, reply: Reply, body: Json, address: str) -> Reply:
        if tier := price_list.tier_of(body):
            reply = replace(reply, tier=tier)
        if (loading := self._price_lists.get(address)) and not loading.done():
            await waited(loading)
        if not (prices := loading and loading.result()):
            return reply
        cost = prices.cost(reply.usage, self.model, body)
        return replace(reply, usage=replace(reply.usage, cost=cost))

    def _failed(self, error: Reported, failure: failures.Failure, request: Request) -> Reply:
        status = error.status
        message = failure.message.rstrip(".")
        said = f"{self.name} answered {f'{status}: ' if status else 'with an error: '}{message}."
        if failure.kind == "bad_call":
            return Reply(failure.message, stop="malformed")
        if failure.kind == "overflow":
            raise ContextOverflow(said)
        if failure.kind == "stale_thinking":
            raise _StaleThinking(said)
        if failure.kind == "choice" and request.tool_choice != "auto":
            raise ChoiceRefused(said)
        told = (each for each in request.messages if not isinstance(each, Reply))
        if failure.kind == "files" and any(each.attachments for each in told):
            raise FilesRefused(said)
        cause, remedy = self._diagnosis(error, failure)
        raise ModelError(f"{said} {remedy}", cause=cause)

    def _diagnosis(self, error: Reported, failure: failures.Failure) -> tuple[Cause, str]:
        status = error.status
        if status in (401, 403):
            return "key", f"Check the key in {self.key_variable}."
        if status == 404 and isinstance(error.body, str):  # a web server's page, not the API's
            return "setup", self.address_hint
        if status == 404 or failure.kind == "unknown_model":
            return "setup", "Check the model's name and the server's address."
        if status and 300 <= status < 400:
            return "setup", "Redirects are not followed: give the final address."
        if status is None or status in _PASSING or status >= 500:
            return _PASSING.get(status, "model"), "Wait a little, then resume."
        return "model", "Resume when that is put right."

    def _missing_key(self, hint: str = "") -> ModelError:
        said = f"{self.name} needs a key. Set {self.key_variable}, then resume.{hint}"
        return ModelError(said, cause="key")

    def _key(self) -> str:
        return self._api_key or os.environ.get(self.key_variable, "")

    async def _transport(self) -> Transport:
        key = self._key().strip() if self._client is None else ""
        if self._connected is None or self._connected[0] != key:  # a key can be corrected
            # Importing a library and loading certificates would stall the loop's other tasks.
            return await in_thread(lambda: self._connect_once(key))
        return self._connected[1]

    def _connect_once(self, key: str) -> Transport:
        with self._connecting:  # many runs may make their first request together
            if self._connected is None or self._connected[0] != key:
                self._connected = key, self._new_transport(key)
            return self._connected[1]

    def _new_transport(self, key: str) -> Transport:
        if not (key.isascii() and key.isprintable()):
            raise ModelError(
                f"{self.key_variable} holds characters that no key has. Copy it again.", cause="key"
            )
        return self._connect(key) if self._client is None else self._through_client()

    def _through_client(self) -> Transport:
        from handrail.models.sdk import SdkTransport

        return SdkTransport(self._client, self.sdk_name, self.format.PATH)

    def _over_http(self, key: str, headers: dict[str, str]) -> Transport:
        from handrail.models.http import HttpTransport

        try:
            return HttpTransport(self._address(), self.format.PATH, key, headers)
        except ValueError:  # its text may hold a password
            raise ModelError(
                f"The address of {self.name}, or of its proxy, is not a valid http or https "
                "address. Check the variables that end in _BASE_URL and _PROXY, then resume.",
                cause="setup",
            ) from None


def checked(settings: Settings) -> Json:
    if reserved := sorted(_NOT_SETTINGS & set(settings or ())):
        raise UsageError(
            f"{reserved[0]} cannot be a setting. Handrail builds the conversation and its tool "
            "list, and a tool that the provider ran itself would pass no gate."
        )
    try:
        return dict(json.loads(json.dumps(dict(settings or {}), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise UsageError(f"A model's settings must be plain JSON: {error}.") from None
