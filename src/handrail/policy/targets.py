"""Whom or what a call is aimed at, and the links that it carries."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from handrail.core.run import Call, Run
from handrail.core.values import tenant_of
from handrail.text import exact_json
from handrail.text.strings import shorten

_IBAN = r"[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}"
_ADDRESS = re.compile(rf"[^\s@]{{1,64}}@[^\s@]+\.\w+|{_IBAN}|\+\d[\d ().-]{{7,20}}")
"""An e-mail address, a bank account or a telephone number."""
_MAILBOX = r"[\w+-][\w.+'%-]{0,63}@[\w-]++(?:\.[\w-]++)++"
_RECIPIENT = re.compile(rf"(?:[^<>@:/]{{0,100}}<)?({_MAILBOX})[>.]?")
"""One entry of a mail header, such as "Ann <ann@example.com>"."""
_WRITTEN = re.compile(rf"(?<![^\s,;:(<\[\"])(?:{_MAILBOX}|{_IBAN})(?![\w@])")
_REST = r"(?:[^\s<>\"`|\])]|[\])](?=[^\s/]{0,64}@))*+"  # before an @, a host is only a user name
# Mail and chat programs make a link of a bare host name too. Other endings may be a file's.
_ENDINGS = """com org net gov edu int io co ai app dev info biz xyz top site online shop store club
    link click live cloud tech me tv cc ly gg us uk ca au eu de fr es it nl be ch ru cn in br jp"""
_LINK = re.compile(
    rf"(?:(?<![a-z])(?:[a-z]{{2,10}}://|www\.|mailto:)|https?://|(?<=[(=\"'])//(?=\w)){_REST}"
    r"|(?:(?<![\w@./\\-])|(?<=\.\.))(?:(?:[\w-]{1,63}\.){1,8}"
    rf"(?:(?:{'|'.join(_ENDINGS.split())})(?!_*[^\W_]|[@-]|\.\w)|[^\W\d_]{{2,24}}(?=[/?]\w))"
    rf"|\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?=[:/]\w))(?:[/?#:]{_REST})?",
    re.IGNORECASE,
)


class Target(NamedTuple):
    parameter: str
    value: Any
    written: Any
    """The value before its type changed the spelling."""
    is_link: bool = False

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else exact_json.dumps(self.value)

    @property
    def shown(self) -> str:
        return shorten(exact_json.dumps(self.value), 200)


def declared(call: Call) -> Iterator[Target]:
    """The values of the parameters that the tool names as its targets."""
    arguments = requested = call.arguments
    if not call.edit_notice and call.requested_json != call.arguments_json:
        requested = exact_json.plain_object(call.requested_json) or {}
    for name in call.declaration.targets:
        values, written = (list(_leaves(each.get(name))) for each in (arguments, requested))
        for pair in zip(values, written if len(written) == len(values) else values, strict=True):
            yield Target(name, *pair)


def watched(call: Call) -> list[Target]:
    """What raises an alarm if it is new: the targets, and any other address or link."""
    found = {}
    for each in declared(call):
        listed = _recipients(each.text)
        if not listed or not all(listed) or listed == [each.text]:
            found[each.text] = each
        else:
            found |= {x: Target(each.parameter, x, x) for x in listed}
    for name, value in call.arguments.items():
        for text in (leaf.strip() for leaf in _leaves(value) if isinstance(leaf, str)):
            if text in found:
                continue
            # Such as a `bcc` that the author did not declare.
            addresses = list(filter(None, _recipients(text)))
            for address in addresses or ([text] if _ADDRESS.fullmatch(text) else []):
                found.setdefault(address, Target(name, address, address))
            for link in () if text in found else _links(text):
                found.setdefault(link, Target(name, link, link, is_link=True))
    return list(found.values())


def _recipients(text: str) -> list[str]:
    """The address in each entry of a line such as a mail header, or "" where there is none."""
    entries = re.split("[,;]", text) if "@" in text and "\n" not in text else ()
    found = (_RECIPIENT.fullmatch(each.strip()) for each in entries if each.strip())
    return [each[1] if each else "" for each in found]


def _links(text: str) -> list[str]:
    found = _LINK.finditer(text) if "." in text or ":" in text else ()
    return [each[0].rstrip(".,;:!?'*»") for each in found]


def written_in(found: Iterable[Target], texts: Iterable[str]) -> set[str]:
    """Those addresses and links that are in the texts, perhaps in another spelling.

    This is looser than "typed", which lets a call run: it only keeps a wait from being an alarm.
    """
    known: set[str] = set()
    for text in texts:
        known.update(map(_plain, (*_WRITTEN.findall(text), *_links(text))))
    return {each.text for each in found if _plain(each.text) in known}


def _plain(text: str) -> str:
    """The same for the spellings of one address or link."""
    if _ADDRESS.fullmatch(text) and text.isascii():
        return text.lower().replace(" ", "")
    return re.sub(r"^(?:https?://)?(?:www\.)?", "", text).removesuffix("/")


def is_listed(target: Target, entries: Collection[str]) -> bool:
    """An entry such as "@example.com" is a whole domain, and one that ends in "/" a whole site."""
    text = target.text
    if text in entries:
        return True
    if domain := re.fullmatch(r"[\w.+'-]+(@[\w.-]+)", text):
        return any(each.lower() == domain[1].lower() for each in entries if each[:1] == "@")
    is_plain = not re.search(r"\s|/\.\.|%2e|\\", text, re.IGNORECASE)
    return is_plain and any(x.endswith("/") and f"{text}/".startswith(x) for x in entries)


def key(target: Target, call: Call, run: Run, *, is_personal: bool = False) -> str:
    """What the journal files an approved target under.

    A bare number means nothing outside its tool. A requester's own yes `is_personal`, or any
    customer could make a stranger's account known to the whole tenant.
    """
    is_name = any(map(str.isalpha, target.text)) or _ADDRESS.fullmatch(target.text)
    where = None if is_name else [call.name, target.parameter]
    who = [tenant_of(run.principal), is_personal and run.principal and run.principal.id]
    return hashlib.sha256(json.dumps(["target", who, where, target.text]).encode()).hexdigest()[:32]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        # A key can carry a target too, as in {"eve@example.com": "reader"}.
        for name, item in value.items():
            yield name
            yield from _leaves(item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value not in (None, ""):
        yield value
