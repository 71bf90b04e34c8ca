"""OAuth towards a server. The SDK does the protocol, and keeps the tokens."""

import httpx2
import platformdirs
from mcp.client import oauth


def stored(url: str, *, may_open_browser: bool = False) -> httpx2.Auth:
    """Use the tokens in the user's private file. Signing in needs `may_open_browser`."""
    store = oauth.FileOAuthStore(platformdirs.user_data_path("handrail"), encryption_key=None)
    handler = oauth.authorize_in_browser if may_open_browser else None
    app = oauth.OAuthApp("Handrail", store=store, authorization_handler=handler)
    return app.auth(url, user_id="local")
