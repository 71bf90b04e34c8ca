"""Which tools the model is offered: the agent's own, and Handrail's for searching and paging."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from handrail.core import history, notices
from handrail.core.errors import ToolError, UsageError
from handrail.core.paging import page
from handrail.core.run import Run
from handrail.core.text import shorten
from handrail.core.values import Schema, ToolSpec
from handrail.tools.options import Options
from handrail.tools.search import ToolIndex
from handrail.tools.tool import Tool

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


class Catalogue:
    def __init__(self, tools: Mapping[str, Tool[..., Any]], listed: int) -> None:
        self._tools, self._listed = tools, int(listed)
        self._is_searched = len(tools) > listed
        self._searcher: Tool[..., Any] = Tool(_SEARCH, self._search, _OWN)
        if self._is_searched and _SEARCH.name in tools:
            raise UsageError(f"Rename your tool {_SEARCH.name}: so many tools need that name.")

    def first(self, tool_choice: str) -> tuple[ToolSpec, ...]:
        """What a run begins with."""
        if not self._is_searched:
            return tuple(tool.spec for tool in self._tools.values())
        forced = self._tools.get(tool_choice)
        return (_SEARCH, forced.spec) if forced else (_SEARCH,)

    def due(self, conversation: Sequence[Run]) -> tuple[ToolSpec, ...]:
        """What the next request should offer. A tool is added when it is first needed."""
        run = conversation[-1]
        shown = {spec.name: spec for spec in history.offered(run)}
        needed = {spec.name: shown.get(spec.name, spec) for spec in self._needed(conversation)}
        for spec in run.start.tools:
            needed.pop(spec.name, None)
        return (*run.start.tools, *needed.values())

    def runnable(
        self, conversation: Callable[[], Sequence[Run]], page_bytes: int
    ) -> dict[str, Tool[..., Any]]:
        """All that the gate may run."""

        def read(arguments: dict[str, Any]) -> str:
            call_id, offset = arguments["call_id"], arguments["offset"]
            for call in (call for run in conversation() for call in run.calls):
                if call.id == call_id and offset < len(whole := call.whole or call.result or ""):
                    return page(whole, offset, page_bytes, call_id)
            raise ToolError(notices.NO_SUCH_RESULT)

        # Searching works with any number of tools, since a run may have begun with more.
        return {_READ.name: Tool(_READ, read, _OWN), _SEARCH.name: self._searcher, **self._tools}

    def _needed(self, conversation: Sequence[Run]) -> Iterator[ToolSpec]:
        calls = [call for run in conversation for call in run.calls]
        is_cut = any(call.whole for call in calls) or history.left_out(conversation).result_bytes
        if is_cut and _READ.name not in self._tools:
            yield _READ
        ours = self._searcher.fingerprint
        searches = (
            call for call in calls if (call.fingerprint, call.status) == (ours, "succeeded")
        )
        found = [
            name for call in searches for name in json.loads(call.whole or call.result or "{}")
        ]
        latest = list(dict.fromkeys(reversed(found)))[: max(5, self._listed)]
        for name in dict.fromkeys(found):
            if name in latest and name in self._tools:
                yield self._tools[name].spec

    def _search(self, arguments: dict[str, Any]) -> dict[str, str]:
        if found := self._index.search(arguments["query"]):
            return {spec.name: shorten(spec.description, 100) for spec in found}
        raise ToolError(notices.NO_TOOL_FOUND)

    @functools.cached_property
    def _index(self) -> ToolIndex:
        return ToolIndex(tool.spec for tool in self._tools.values())
