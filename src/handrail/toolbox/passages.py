"""The `search_documents` tool."""

from typing import Annotated, Any

from pydantic import Field

from handrail.core.errors import ToolError
from handrail.core.words import FILLERS, words
from handrail.toolbox.store import Store
from handrail.tools.tool import Tool, tool

_PASSAGES = 3
_BEST = f"""
    SELECT source, place, passages.text, score FROM (
        SELECT rowid AS number, bm25(search, 2.0, 1.0) AS score FROM search(?)
        ORDER BY score LIMIT {_PASSAGES}
    ) JOIN passages ON passages.rowid = number ORDER BY score
"""


def documents_tool(store: Store) -> Tool[..., dict[str, Any]]:
    """`search_documents`, over what was imported into `store`."""

    @tool(effect="read")
    def search_documents(query: Annotated[str, Field(max_length=500)]) -> dict[str, Any]:
        """Search our documents for what a policy, rule or guide says.

        Use it for written knowledge, such as terms, procedures and manuals. Do not use it for
        facts that change, such as a client's account or a product's stock. Returns the best
        passages, each with its source to cite. It matches words, so if nothing is found, try
        others.

        Args:
            query: A few key words, in the language of the documents.
        """
        typed = list(dict.fromkeys(words(query)))
        telling = [word for word in typed if word not in FILLERS] or typed
        if not telling:
            raise ToolError("Give some words to search for.")
        with store.reading("documents") as database:
            # The index knows English endings only, so a long word's beginning is tried next.
            beginnings = [f'"{w[:6]}"*' if len(w) > 6 else f'"{w}"' for w in telling]
            for terms in dict.fromkeys(map(" OR ".join, ([f'"{w}"' for w in telling], beginnings))):
                if rows := database.execute(_BEST, (terms,)).fetchall():
                    break
        # Scores are negative. One far weaker than the best shares only a common word.
        results = [
            {"source": ", ".join(filter(None, [source, place])), "text": text}
            for source, place, text, score in rows
            if score <= rows[0][3] / 3
        ]
        return {"results": results} | ({} if results else {"note": "No document has these words."})

    return search_documents
