"""One pool of HTTP connections per event loop, closed with that loop."""

import asyncio
from collections.abc import AsyncGenerator
from types import ModuleType
from typing import Any

_Key = tuple[asyncio.AbstractEventLoop, ModuleType]
_pools: dict[_Key, tuple[Any, AsyncGenerator[Any, None]]] = {}


async def http_client(sdk: ModuleType) -> Any:
    key = (asyncio.get_running_loop(), sdk)
    if key not in _pools:
        keeper = _keep(key)
        _pools[key] = (await anext(keeper), keeper)
    return _pools[key][0]


async def _keep(key: _Key) -> AsyncGenerator[Any, None]:
    # A loop has no hook for its end, but it does close its unfinished generators then.
    client = key[1].DefaultAioHttpClient(follow_redirects=False)  # a redirect would resend the talk
    try:
        yield client
    finally:
        _pools.pop(key, None)
        await client.aclose()
