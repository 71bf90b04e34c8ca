"""Which tools a reply must, or may not, call."""

from handrail.core.run import Run
from handrail.text import notices


def choice_at(run: Run, step: int) -> str:
    """`auto`, `any`, `none` or a tool's name, for the model's reply number `step`.

    A forced choice holds until one call has met it, or the model could never answer.
    """
    chosen, output = run.start.tool_choice, run.start.output
    if chosen not in ("auto", "none"):
        valid = (call.name for call in run.calls if call.fingerprint and call.step < step)
        helpers = {notices.SEARCH_TOOLS, notices.READ_RESULT} - {chosen}
        if all(name in helpers for name in valid):
            return chosen
    if output:
        return output.name if chosen == "none" or len(run.start.tools) == 1 else "any"
    return "none" if chosen == "none" else "auto"
