"""The keys that sign a journal's runs and tokens."""

import hmac
import os
from typing import Literal, Self

from handrail.core.errors import UsageError

_SHORTEST = 16
Finding = Literal["sound", "unsigned", "forged", "other key", "forged or other key"]


class Keys:
    """The key that signs, and a fallback key whose signatures are accepted too.

    A signature is `ID:MAC`. The id names the key, so that a wrong key can be told from a forgery.
    Signatures from formats 1 and 2 have no id.
    """

    def __init__(self, key: str = "", fallback: str = "") -> None:
        if fallback and not key:
            raise UsageError("The journal has a fallback key but no key. Set HANDRAIL_JOURNAL_KEY.")
        for name, each in (("key", key), ("fallback key", fallback)):
            if 0 < len(each) < _SHORTEST:
                raise UsageError(f"The journal's {name} must have at least {_SHORTEST} characters.")
        secrets = [each.encode() for each in (key, fallback) if each]
        self._by_id = {_mac(each, "key id")[:12]: each for each in secrets}
        self.ids = list(self._by_id)
        """The id of the key that signs comes first."""

    @classmethod
    def given(cls, key: str | None, fallback: str | None) -> Self:
        """Use these keys, or else those in the environment."""
        key = key or os.environ.get("HANDRAIL_JOURNAL_KEY", "")
        fallback = fallback or os.environ.get("HANDRAIL_JOURNAL_FALLBACK_KEY", "")
        return cls(key.strip(), fallback.strip())

    def __bool__(self) -> bool:
        return bool(self.ids)

    def sign(self, text: str) -> str | None:
        """Return the signature of `text`, or None if there is no key."""
        return f"{self.ids[0]}:{_mac(self._by_id[self.ids[0]], text)}" if self else None

    def check(self, text: str, signature: object) -> Finding:
        """Say whether one of these keys signed `text`. With no key, everything is accepted."""
        if not self:
            return "sound"
        if signature is None:
            return "unsigned"
        named, mac = key_id(signature), str(signature).rpartition(":")[2].encode()
        if named and named not in self._by_id:
            return "other key"
        tried = [self._by_id[named]] if named else self._by_id.values()
        if any(hmac.compare_digest(mac, _mac(each, text).encode()) for each in tried):
            return "sound"
        return "forged" if named else "forged or other key"

    def mismatch(self, signature: object) -> str:
        """Finish a sentence about something that was signed with another key."""
        return (
            f"is signed with the key whose id is {key_id(signature)}, and this process has "
            f"{' and '.join(self.ids)}. Check HANDRAIL_JOURNAL_KEY or, while the key is being "
            "changed, HANDRAIL_JOURNAL_FALLBACK_KEY."
        )


def key_id(signature: object) -> str:
    """Return the id in a signature, or "" if it has none. A forger may have written anything."""
    named = str(signature).partition(":")[0]
    return named if len(named) == 12 and not named.strip("0123456789abcdef") else ""


def _mac(secret: bytes, text: str) -> str:
    return hmac.new(secret, text.encode(), "sha256").hexdigest()
