"""The console's limits on sizes and rates. The docs have the same figures."""

import math
import time
from collections import Counter
from collections.abc import Hashable

from starlette.exceptions import HTTPException

BODY_BYTES = 2_000_000
FILES = 10
FILE_BYTES = 20_000_000
"""The limit on all the files of one message together."""
MESSAGE_BYTES = BODY_BYTES + FILE_BYTES * 4 // 3
PROMPT_CHARACTERS = 100_000
NOTE_CHARACTERS = 2000
REQUESTS_A_MINUTE = 3000
COSTLY_A_MINUTE = 120
"""The limit on starting runs and simulations, and on checking pasted text."""
FAILED_SIGN_INS_A_MINUTE = 30
STREAMS = 32
RUNS_AT_ONCE = 32
PAGE = 25
SLOW_SECONDS = 30
"""How long a model may be silent before the chat says that it is slow."""
CLAIM_SECONDS = 5
"""How long a server may fail to renew its claim on a run before another takes the run over."""
PROBE_SECONDS = 0.8
"""How long `/readyz` waits for the journal. Many probes give up after one second."""
STOP_SECONDS = 30
"""How long a server that is stopping waits for effects that have started."""


class Rate:
    """A rate limit that counts by key, and resets each minute."""

    def __init__(self, limit: int, what: str) -> None:
        self._limit, self._what = limit, what
        self._counts, self._ends = Counter[Hashable](), 0.0

    def spend(self, key: Hashable) -> None:
        if (now := time.monotonic()) >= self._ends:
            self._counts, self._ends = Counter(), now + 60
        self._counts[key] += 1
        if self._counts[key] > self._limit:
            wait = math.ceil(self._ends - now)
            said = f"The limit is {self._limit} {self._what} a minute. Try again in {wait} s."
            raise HTTPException(429, said, {"Retry-After": str(wait)})
