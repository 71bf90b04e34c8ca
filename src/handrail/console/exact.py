"""JSON in and out of the API with every digit kept, since an amount may be approved through it."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from handrail.text import exact_json
from handrail.views import plain


class Json(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return plain.as_json(content).encode()


class _ExactRequest(Request):
    async def json(self) -> Any:
        try:
            value = exact_json.loads((await self.body()).decode("utf-8-sig"))
        except ValueError as error:
            raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None
        if not exact_json.is_plain(value):
            said = "a repeated key, a number that is not finite, broken Unicode or over 100 levels"
            raise HTTPException(400, f"The body has {said}.")
        return value


class ExactRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_exactly(request: Request) -> Response:
            if self.max_body_size:  # a large body is read only from someone who is known
                await request.app.state.office.door.admit(request)
            return await handle(_ExactRequest(request.scope, request.receive))

        return handle_exactly
