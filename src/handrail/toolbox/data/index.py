"""The index that finds a name among millions, misspelt or not, without reading them all."""

import itertools
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence

from rapidfuzz.distance import OSA

from handrail.toolbox.spelling import allowed_slips, may_begin

MAX_CANDIDATES = 1000
_ALTERNATIVES = 50
_LAST = "\U0010ffff"


def create(database: sqlite3.Connection) -> None:
    # The words come folded and spaced, so the plainest tokenizer leaves them as they are.
    database.execute(
        "CREATE VIRTUAL TABLE search USING fts5(words, content='', detail=none, tokenize=ascii)"
    )


def add(database: sqlite3.Connection, rows: Iterable[tuple[int, list[str], list[str]]]) -> None:
    """Index rows, each given as its number, the words of its name and its other words."""
    database.executemany(
        "INSERT INTO search (rowid, words) VALUES (?, ?)",
        ((number, " ".join([_whole(name), *name, *rest])) for number, name, rest in rows),
    )


def finish(database: sqlite3.Connection) -> None:
    database.create_function("backwards", 1, lambda word: word[::-1])
    database.executescript("""
        INSERT INTO search (search) VALUES ('optimize');
        CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, search, row);
        CREATE TABLE words (word TEXT PRIMARY KEY, size INTEGER, backwards TEXT) WITHOUT ROWID;
        INSERT INTO words
            SELECT term, length(term), backwards(term) FROM terms WHERE term NOT GLOB '[0-9]*';
        CREATE INDEX by_beginning ON words (size, word);
        CREATE INDEX by_ending ON words (size, backwards);
    """)


def candidates(database: sqlite3.Connection, typed: Mapping[str, Collection[str]]) -> list[int]:
    """Find the rows with a form of every word. Failing that, allow typos, then missing words."""

    def having(groups: Iterable[Iterable[str]], limit: int = MAX_CANDIDATES + 1) -> list[int]:
        query = " AND ".join("(" + " OR ".join(f'"{w}"' for w in group) + ")" for group in groups)
        rows = database.execute("SELECT rowid FROM search(?) LIMIT ?", (query, limit))
        return [number for (number,) in rows]

    known = {word: [x for x in sorted(forms) if having([[x]], 1)] for word, forms in typed.items()}
    if all(known.values()) and (exact := having(known.values())):
        names = itertools.islice(itertools.product(*known.values()), _ALTERNATIVES)
        return list(dict.fromkeys(having([map(_whole, names)]) + exact))
    for slips in (1, 2):
        alike = {word: _alike(database, word, slips) for word in typed}
        # The words that are spelt as some name has them are more likely right than not.
        likely = [known[word] or [word, *alike[word]] for word in typed]
        if near := having(likely) or having([word, *known[word], *alike[word]] for word in typed):
            return near
    groups = [known[word] or alike[word] for word in typed]
    groups = [group for group in groups if group]
    some = having(groups) if groups else []
    return some or [number for group in groups for number in having([group], 100)]


def _whole(name: Sequence[str]) -> str:
    """Make one term of a whole name, so that "Martin" is found among many "X Martin"s."""
    return "0" + "0".join(sorted(name))


def _alike(database: sqlite3.Connection, word: str, slips: int) -> list[str]:
    """Find the indexed words that `word` may be a misspelling or the beginning of.

    One typo leaves half of a word intact, and two typos usually leave three letters at one end.
    """
    longer = "SELECT word FROM words WHERE word > ? AND word < ? LIMIT ?"
    rows = database.execute(longer, (word, word + _LAST, _ALTERNATIVES)) if may_begin(word) else ()
    found = [each for (each,) in rows]
    if slips := min(slips, allowed_slips(word)):
        half = (len(word) - 1) // 2
        intact = half if slips == 1 else min(half, 3)
        sizes = range(len(word) - slips, len(word) + slips + 1)
        sides = (("word", word[:intact]), ("backwards", word[::-1][:intact]))
        pool: set[str] = set()
        for size, (column, part) in itertools.product(sizes, sides):
            (joined,) = database.execute(
                f"SELECT group_concat(word, ' ') FROM words"
                f" WHERE size = ? AND {column} >= ? AND {column} < ?",
                (size, part, part + _LAST),
            ).fetchone()
            pool.update((joined or "").split())
        counts = ((OSA.distance(word, each, score_cutoff=slips), each) for each in pool)
        found += [each for _, each in sorted(c for c in counts if c[0] <= slips)[:_ALTERNATIVES]]
    return found
