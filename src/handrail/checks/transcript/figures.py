"""Figures in answers that nothing before them supports."""

import itertools
from collections.abc import Iterator

from handrail.checks.transcript import rules
from handrail.checks.transcript.content import is_surely_error
from handrail.checks.transcript.pairing import Pairing
from handrail.checks.transcript.reading import Fault, Transcript
from handrail.formats.transcript import Part, mapping, text_of
from handrail.grounding.evidence import Evidence, Source
from handrail.text import exact_json
from handrail.text.strings import shorten

_RECENT = 100


def check(transcript: Transcript, pairing: Pairing) -> Iterator[Fault]:
    if transcript.is_continued or not (transcript.has_tools or transcript.calls):
        return
    instructions = text_of([transcript.request.get(key) for key in ("system", "instructions")])
    older, recent = [Source("instructions", [instructions])], list[Source]()
    calling = {call.at for call in transcript.calls}
    for at, group in itertools.groupby(transcript.parts, lambda part: part.at):
        parts = list(group)
        if any(part.has_file for part in parts):
            return  # from here on, a figure may have been read from a picture
        evidence = Evidence()
        evidence.add(older + recent)
        sources = list(filter(None, (_source(p, transcript, pairing, evidence) for p in parts)))
        evidence.add(sources)
        recent += sources
        answer = "".join(p.text for p in parts if (p.kind, p.role) == ("text", "assistant"))
        traced = evidence.trace(answer) if answer and at not in calling else ()
        if unsourced := {figure.text: figure.reason for figure in traced if not figure.source}:
            reasons = shorten(" ".join(dict.fromkeys(filter(None, unsourced.values()))), 400)
            message = f"Nothing supports {shorten('; '.join(unsourced), 200)}. {reasons}".strip()
            yield transcript.fault(rules.UNSOURCED_FIGURE, parts[0], message)
        if len(recent) >= _RECENT:  # each figure is sought in each source, so old ones are merged
            older.append(Source("result", [text for each in recent for text in each.texts]))
            recent = []


def _source(part: Part, transcript: Transcript, pairing: Pairing, known: Evidence) -> Source | None:
    if part.kind == "result" and (part.is_error or is_surely_error(part)):
        return None
    if call := pairing.call_of.get(part):
        arguments = exact_json.plain_object(call.arguments) or {}
        tool = transcript.tools.get(call.name)
        declared = mapping(mapping(tool and tool.schema).get("properties"))
        # Only what grounding reads of a schema, and only where that is well formed.
        usable = {k: v for k, v in declared.items() if isinstance(mapping(v).get("enum", []), list)}
        return known.result(part.id, call.name, arguments, [part.text], {"properties": usable})
    if part.kind == "text":
        return None if part.role == "assistant" else Source("user", [part.text])
    # The provider's own tools give results too.
    is_result = str(part.raw.get("type")).endswith(("_result", "_call", "_output"))
    return Source("result", [part.text]) if is_result or part.kind == "result" else None
