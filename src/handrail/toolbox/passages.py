"""The `search_documents` tool."""

import json
import re
import sqlite3
import unicodedata
from typing import Annotated, Any

from pydantic import Field

from handrail.core.errors import ToolError
from handrail.text.words import FILLERS, stem, words
from handrail.toolbox.inflection import LANGUAGES, forms, language_of
from handrail.toolbox.store import Store
from handrail.tools.tool import Tool, tool

_PASSAGES = 3
_BEST = f"""
    SELECT source, place, passages.text, score FROM (
        SELECT rowid AS number, bm25(search, 2.0, 1.0) AS score FROM search(?)
        ORDER BY score LIMIT {_PASSAGES}
    ) JOIN passages ON passages.rowid = number ORDER BY score
"""
_SAMPLE = """
    SELECT source || ' ' || place || ' ' || text FROM passages
    WHERE rowid IN (SELECT rowid FROM search(?) ORDER BY rank LIMIT 30)
"""
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces for the index to find words by.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff]+")
_HOLDING_MOST = f"""
    SELECT source, place, text, -(
        SELECT count(*) FROM json_each(?)
        WHERE instr(lower(source || ' ' || place || ' ' || text), value)
    ) AS score FROM passages WHERE score < 0 ORDER BY score LIMIT {_PASSAGES}
"""


def documents_tool(store: Store) -> Tool[..., dict[str, Any]]:
    """Build `search_documents`, which returns up to three passages with their sources.

    A query in a script without spaces, such as Chinese, Japanese or Thai, is matched by pairs of
    characters. That takes a scan of every passage.

    Args:
        store: The store that the documents were imported into.
    """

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
            is_unspaced = _UNSPACED.search(query)
            rows = _by_characters(database, query) if is_unspaced else _by_words(database, telling)
        # Scores are negative. One far weaker than the best shares only a common word.
        results = [
            {"source": ", ".join(filter(None, [source, place])), "text": text}
            for source, place, text, score in rows
            if score <= rows[0][3] / 3
        ]
        return {"results": results} | ({} if results else {"note": "No document has these words."})

    return search_documents


def _by_words(database: sqlite3.Connection, telling: list[str]) -> list[Any]:
    # The index stems as English does, so forms with one English stem would count twice.
    inflected = {stem(x, "porter"): x for word in telling for x in _inflections(database, word)}
    # A stemmer misses some relatives, so a long word's beginning is tried next.
    beginnings = [f'"{w[:6]}"*' if len(w) > 6 else f'"{w}"' for w in telling]
    for terms in dict.fromkeys(
        map(" OR ".join, ([f'"{w}"' for w in inflected.values()], beginnings))
    ):
        if rows := database.execute(_BEST, (terms,)).fetchall():
            break
    return rows


def _inflections(database: sqlite3.Connection, word: str) -> list[str]:
    """Find the forms of a word that the documents use, stemming each passage in its language."""
    found, root = set(forms(word)), min((stem(word, each) for each in LANGUAGES), key=len)
    for (text,) in database.execute(_SAMPLE, (f'"{root}"*',)) if len(root) > 2 else ():
        if language := language_of(own := words(text)):
            alike = (each for each in own if each.startswith(root))
            found.update(each for each in alike if stem(each, language) == stem(word, language))
    return sorted(found)


def _by_characters(database: sqlite3.Connection, query: str) -> list[Any]:
    """Find the passages with the most of the query's character pairs and other words."""
    text = unicodedata.normalize("NFC", query).lower()
    runs, others = _UNSPACED.findall(text), re.findall(r"\w+", _UNSPACED.sub(" ", text))
    terms = {run[at : at + 2] for run in runs for at in range(max(1, len(run) - 1))}
    terms |= set(others) - FILLERS
    return database.execute(_HOLDING_MOST, (json.dumps(list(terms)),)).fetchall()
