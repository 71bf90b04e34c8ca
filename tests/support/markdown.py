"""Hostile Markdown, and all that the console may make of a text."""

import json

from handrail import tool

TAGS = {"p", "div", "span", "ul", "ol", "li", "h3", "h4", "h5", "h6", "blockquote", "hr", "pre"}
TAGS |= {"code", "em", "strong", "s", "a", "mark", "small", "i", "details", "summary"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", "dl", "dt", "dd"}
ATTRIBUTES = {"class", "href", "target", "rel", "title", "tabindex", "role"}
ATTRIBUTES |= {"aria-label", "aria-haspopup"}
HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=/planted onerror=alert(1)>",
    "<style>@import '/planted';</style>",
    '<mark class="unsourced">a</mark><a class="figure" href="/planted">b</a><button>c</button>',
    "![a](/planted)",
    "![a](https://a.example/planted)",
    "[a](javascript:alert(1))",
    "[a](&#106;avascript:alert(1))",
    "<javascript:alert(1)>",
    "[a](data:text/html,<script>alert(1)</script>)",
    "[Approve](/inbox)",
    '[https://bank.example](https://a.example "https://bank.example")',
    "[https://bank.example][b]\n\n[b]: https://a.example",
    "https://bank.example@a.example",
    "https://b\u0430nk.example",
    "https://a.example/\u202eelpmaxe.knab",
    "https://a.example/'onfocus='alert(1)",
    'https://a.example/"onfocus="alert(1)',
    '```"><img src=/planted>\n</code></pre><img src=/planted>\n```',
]


def giving(result):
    @tool(effect="read")
    def look() -> str:
        """Looks."""
        return result if isinstance(result, str) else json.dumps(result)

    return look
