"""What the checks report."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "advice"]


@dataclass(frozen=True)
class Finding:
    """A problem that a check found. Its texts quote the input, so escape them for display."""

    code: str
    """The code of the rule that found the problem, such as `C201`."""
    name: str
    """The name of that rule, such as `unknown-tool`."""
    severity: Severity
    """How serious the problem is: `error`, `warning` or `advice`."""
    place: str
    """Where the problem is: a tool, `tool.parameter`, or a message such as `messages[0]`."""
    message: str
    """What is wrong."""
    fix: str
    """What to do about it."""

    @property
    def is_fault(self) -> bool:
        """Whether this is an error or a warning, and not only advice."""
        return self.severity != "advice"


@dataclass(frozen=True)
class CheckRule:
    """One kind of finding. A code is never given to another rule."""

    code: str
    name: str
    severity: Severity
    meaning: str
    fix: str

    def at(self, place: str, message: str = "", fix: str = "") -> Finding:
        return Finding(
            self.code, self.name, self.severity, place, message or self.meaning, fix or self.fix
        )
