"""What the checks report."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "advice"]


@dataclass(frozen=True)
class Finding:
    """A problem that a check found. Its texts quote the input, so escape them for display."""

    code: str
    name: str
    severity: Severity
    place: str
    """A tool, `tool.parameter`, or a message such as `messages[3]`, counted from 0."""
    message: str
    fix: str

    @property
    def is_fault(self) -> bool:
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
