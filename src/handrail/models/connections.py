"""One pool of HTTP connections per event loop, closed with that loop."""

import asyncio
from collections.abc import AsyncGenerator
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handrail.models.shortcut import Pool

_Key = tuple[asyncio.AbstractEventLoop, ModuleType]
_pools: dict[_Key, tuple["Pool", AsyncGenerator["Pool", None]]] = {}


async def pool(sdk: ModuleType) -> "Pool":
    key = (asyncio.get_running_loop(), sdk)
    if key not in _pools:
        keeper = _keep(key)
        _pools[key] = (await anext(keeper), keeper)
    return _pools[key][0]


async def _keep(key: _Key) -> AsyncGenerator["Pool", None]:
    from handrail.models.shortcut import Pool  # as slow to import as an SDK

    # A loop has no hook for its end, but it does close its unfinished generators then.
    kept = Pool(key[1])
    try:
        yield kept
    finally:
        _pools.pop(key, None)
        await kept.close()
