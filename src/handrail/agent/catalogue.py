"""Which tools the model is offered: the agent's own, and Handrail's for searching and paging."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from handrail.agent import withdrawal
from handrail.core.errors import ToolError, UsageError
from handrail.core.family import Lineage
from handrail.core.run import Call, Run, text_id
from handrail.core.values import Schema, ToolSpec
from handrail.text import notices
from handrail.text.paging import page
from handrail.text.strings import shorten
from handrail.tools.options import Options
from handrail.tools.search import ToolIndex
from handrail.tools.tool import Tool
from handrail.views import history

# A page adds nothing to the distrust that its result caused, and definitions are the developer's.
_OWN: Options = {"effect": "read", "trusted": True}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


_READ = ToolSpec(
    notices.READ_RESULT,
    notices.READ_RESULT_DESCRIPTION,
    _object(call_id={"type": "string"}, offset={"type": "integer", "minimum": 0}),
)
_SEARCH = ToolSpec(
    notices.SEARCH_TOOLS, notices.SEARCH_TOOLS_DESCRIPTION, _object(query={"type": "string"})
)
_READER, _SEARCHER = Tool(_READ, str, _OWN), Tool(_SEARCH, str, _OWN)

Usable = Mapping[str, ToolSpec]
"""The tools that a run's principal may use."""


def may_add_tools(call: Call) -> bool:
    """Whether `Catalogue.due` can be other than it was before this call."""
    return bool(call.whole) or call.name == _SEARCH.name


def _with_calls(known: tuple[Call, ...], run: Run) -> tuple[Call, ...]:
    return (*known, *filter(may_add_tools, run.calls))


def _pageable(run: Run) -> Iterator[tuple[str, str]]:
    """Each text that the model can read in pages, with its id."""
    yield from ((call.id, call.whole or call.result or "") for call in run.calls)
    yield from ((text_id(run.id, at), text) for at, text in enumerate(run.start.whole_texts))


def _has_cut_text(so_far: bool, run: Run) -> bool:
    return so_far or bool(run.start.whole_texts)


class Catalogue:
    def __init__(self, tools: Mapping[str, Tool[..., Any]], listed: int) -> None:
        self._tools, self._listed = tools, int(listed)
        if len(tools) > listed and _SEARCH.name in tools:
            raise UsageError(f"Rename your tool {_SEARCH.name}: so many tools need that name.")

    def first(self, tool_choice: str, usable: Usable) -> tuple[ToolSpec, ...]:
        """What a run begins with."""
        if len(usable) <= self._listed:
            return tuple(usable.values())
        return (_SEARCH, usable[tool_choice]) if tool_choice in usable else (_SEARCH,)

    def due(self, run: Run, earlier: Lineage, usable: Usable) -> tuple[ToolSpec, ...]:
        """What the next request should offer. A tool is added when it is first needed."""
        shown = {spec.name: spec for spec in history.offered(run)}
        needed = {x.name: shown.get(x.name, x) for x in self._needed(run, earlier, usable)}
        for spec in run.start.tools:
            needed.pop(spec.name, None)
        return (*run.start.tools, *needed.values())

    def own_tools(
        self, conversation: Callable[[], Sequence[Run]], page_bytes: int, usable: Usable
    ) -> dict[str, Tool[..., Any]]:
        """Handrail's tools for paging and searching, for one run."""

        def read(arguments: dict[str, Any]) -> str:
            call_id, offset = arguments["call_id"], arguments["offset"]
            for name, whole in (each for run in conversation() for each in _pageable(run)):
                if name == call_id and offset < len(whole):
                    return page(whole, offset, page_bytes, call_id)
            raise ToolError(notices.NO_SUCH_RESULT)

        def search(arguments: dict[str, Any]) -> dict[str, str]:
            if found := self._index.search(arguments["query"], among=usable):
                return {spec.name: shorten(spec.description, 100) for spec in found}
            raise ToolError(notices.NO_TOOL_FOUND)

        # Searching works with any number of tools, since a run may have begun with more.
        return {_READ.name: _READER.stubbed(read), _SEARCH.name: _SEARCHER.stubbed(search)}

    def _needed(self, run: Run, earlier: Lineage, usable: Usable) -> Iterator[ToolSpec]:
        calls = _with_calls(earlier.reduce_told(_with_calls, tuple[Call, ...]()), run)
        is_cut = any(call.whole for call in calls) or history.left_out(run, earlier).result_bytes
        is_cut = is_cut or _has_cut_text(earlier.reduce(_has_cut_text, False), run)
        if is_cut and _READ.name not in self._tools:
            yield _READ
        if withdrawal.is_offered(run, earlier) and withdrawal.SPEC.name not in self._tools:
            yield withdrawal.SPEC
        searches = (
            call
            for call in calls
            if (call.fingerprint, call.status) == (_SEARCHER.fingerprint, "succeeded")
        )
        found = [
            name for call in searches for name in json.loads(call.whole or call.result or "{}")
        ]
        latest = list(dict.fromkeys(reversed(found)))[: max(5, self._listed)]
        for name in dict.fromkeys(found):
            if name in latest and name in usable:
                yield usable[name]

    @functools.cached_property
    def _index(self) -> ToolIndex:
        return ToolIndex(tool.spec for tool in self._tools.values())
