"""Where untrusted input, private data and a way out meet."""

from collections.abc import Sequence
from dataclasses import dataclass

from handrail.checks.findings import Finding
from handrail.checks.lint import dangers
from handrail.checks.safety import rules
from handrail.checks.safety.reach import Reached


@dataclass(frozen=True)
class Path:
    """Text from any of `untrusted` may ask the model to put any of `private` into `way_out`."""

    untrusted: tuple[str, ...]
    private: tuple[str, ...]
    """No tool declares that its data is private, so every read that stays inside counts."""
    way_out: str
    guard: str
    is_open: bool


def paths(tools: Sequence[Reached]) -> tuple[list[Path], list[Finding]]:
    findings = [rules.TRUSTS_OUTSIDERS.at(t.place) for t in tools if _trusts_outsiders(t)]
    untrusted = tuple(t.place for t in tools if not t.declared.trusted or _trusts_outsiders(t))
    reads = (t.place for t in tools if t.declared.effect == "read" and not t.goes_out)
    private = tuple(reads) or ("the conversation",)
    found = []
    for tool in tools if untrusted else ():
        if tool.declared.effect != "read" or tool.goes_out or dangers.change(tool.definition):
            guard, is_open = _guard(tool)
            found.append(Path(untrusted, private, tool.place, guard, is_open))
            if is_open:
                message = f"Untrusted text can have data sent out here: {guard}."
                findings.append(rules.OPEN_PATH.at(tool.place, message))
    return found, findings


def _trusts_outsiders(tool: Reached) -> bool:
    return tool.declared.trusted and tool.declared.effect == "read" and tool.goes_out


def _guard(tool: Reached) -> tuple[str, bool]:
    declared = tool.declared
    if tool.always_asks or (declared.effect == "irreversible" and not tool.waivers):
        return "a person approves each call", False
    if declared.effect == "read" and not declared.outbound:
        return "it is declared as a plain read, so it always runs", True
    if tool.waivers:
        return f"no person is asked under {' or '.join(tool.waivers)}", True
    guard = "after untrusted text, a person approves each call"
    if declared.targets:
        guard += f", unless the user typed or a rule lists its {' and '.join(declared.targets)}"
    return guard, False
