"""A pool of connections belongs to one event loop, and is closed with that loop."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar, cast

T = TypeVar("T")
_pools: dict[object, tuple[Any, AsyncGenerator[Any, None]]] = {}


async def pool(make: Callable[[], AbstractAsyncContextManager[T]]) -> T:
    """The running loop's pool of this kind, which `make` opens on first use."""
    key = asyncio.get_running_loop(), make

    async def keep() -> AsyncGenerator[T, None]:
        # A loop has no hook for its end, but it does close its unfinished generators then.
        async with make() as made:
            try:
                yield made
            finally:
                del _pools[key]

    if key not in _pools:
        _pools[key] = await anext(keeper := keep()), keeper
    return cast(T, _pools[key][0])
