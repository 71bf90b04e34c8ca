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
    """Where untrusted text can come from: the names of tools, and attached text."""
    private: tuple[str, ...]
    """Where private data can come from.

    No tool declares that its data is private, so the conversation counts as private, and so does
    every read that sends nothing out.
    """
    way_out: str
    """The name of the tool through which the data could leave."""
    guard: str
    """What stands in the way of such a call, in words."""
    is_open: bool
    """Whether such a call can run with nobody asked."""


def paths(reached: Sequence[Reached]) -> tuple[list[Path], list[Finding]]:
    tools = [each for each in reached if not each.declared.delegates]
    believed = [t.place for t in tools if _trusts_outsiders(t)]
    findings = [rules.TRUSTS_OUTSIDERS.at(place) for place in believed]
    results = (t.place for t in tools if not t.declared.trusted or t.place in believed)
    untrusted = (*results, "attached text")
    reads = (t.place for t in tools if t.declared.effect == "read" and not t.goes_out)
    private = (*reads, "the conversation")
    found = []
    for tool in tools:
        if tool.declared.effect != "read" or tool.goes_out or dangers.change(tool.definition):
            guard, is_open = _guard(tool, believed)
            if is_open:
                message = f"Untrusted text can have data sent out here: {guard}."
                fix = f"Remove `trusted=True` from {', '.join(believed)}."
                is_fooled = believed and not (tool.waivers or _is_plain_read(tool))
                findings.append(rules.OPEN_PATH.at(tool.place, message, fix if is_fooled else ""))
            found.append(Path(untrusted, private, tool.place, guard, is_open))
    return found, findings


def _trusts_outsiders(tool: Reached) -> bool:
    return tool.declared.trusted and tool.declared.effect == "read" and tool.goes_out


def _is_plain_read(tool: Reached) -> bool:
    return tool.declared.effect == "read" and not tool.declared.outbound


def _guard(tool: Reached, believed: Sequence[str]) -> tuple[str, bool]:
    """Say what stands in the way, and whether it lets calls through with nobody asked."""
    if tool.always_waits:
        return f"each call waits for {tool.deciders}", False
    but = " unless a rule stops the call" if tool.described("deny", "ask", "confirm") else ""
    if _is_plain_read(tool):
        return f"it is declared as a plain read, so it runs with nobody asked{but}", True
    if tool.waivers:
        return f"no person is asked under {' or '.join(tool.waivers)}", True
    if believed:
        sources = ", ".join(believed)
        return f"text from {sources} counts as trusted, so nobody is asked after it{but}", True
    guard = f"after untrusted text, a call waits for {tool.deciders}"
    if targets := " and ".join(f"`{name}`" for name in tool.declared.targets):
        guard += f". It runs unasked if the user typed its {targets}"
        guard += "".join(f", and {said}" for said in tool.described("allow_targets"))
    return guard, False
