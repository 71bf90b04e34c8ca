"""Filling `${NAME}` in from the environment, and keeping track of which values are secret."""

import os
import re
from collections.abc import Collection, Mapping

from handrail.core.errors import UsageError
from handrail.integrations.mcp.redaction import not_plain

_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}")


class Variables:
    """A setting such as `MODE = "${APP_MODE}"` is plain if either of its names is declared so."""

    def __init__(self, plain: Collection[str] = ()) -> None:
        self.plain = [plain] if isinstance(plain, str) else list(plain)
        self.secret: dict[str, str] = {}
        """The secret variables that have been expanded so far, with their values."""

    def expanded(
        self, text: str, where: str, setting: str = "", known: Mapping[str, str] = {}
    ) -> str:
        """Expand `text`: the value of the variable or header `setting`, or else a word or a URL.

        It may hold `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
        """
        taken: dict[str, str] = {}

        def value(found: re.Match[str]) -> str:
            name, default = found.groups()
            if name in known:
                return known[name]
            if given := os.environ.get(name):
                taken[name] = given
            if (given := given if default is None else given or default) is None:
                raise UsageError(f"{where} needs {found[0]}, which is no variable that is set.")
            return given

        filled = _VARIABLE.sub(value, text)
        if not setting or not_plain({setting: filled}, self.plain):
            self.secret |= (hidden := not_plain(taken, self.plain))
            is_only_a_variable = _VARIABLE.fullmatch(text) and (taken or ":-" not in text)
            if setting and is_only_a_variable and not hidden:
                self.plain.append(setting)
        return filled
