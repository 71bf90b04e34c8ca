"""Telling an attempt to call a tool, in any model's markup, from an answer that shows one.

Nothing here makes a call. An answer that is taken for an attempt costs one more request.
"""

import itertools
import re
from collections.abc import Collection, Iterator

from handrail.core.messages import Request
from handrail.formats import quoting

NEAR = 400
"""How many characters after a sign are read to judge it."""
_MAX_SIGNS = 200

# What a call looks like

_CALL_WORDS = (
    r"(?:tool|function|func)s?[_▁ -]?(?:call|use|code|request)|python_(?:tag|start)"
    r"|invoke\b|use_(?:mcp_)?tool|action_start|START_ACTION|tools_prefix|arg_key"
)
_SIGN = re.compile(
    # A tag or a special token, whichever model's it is.
    rf"(?P<tag><(?![\w▁|｜]{{0,30}}(?:\b|[_▁])end(?:\b|[_▁]))"
    rf"[\w:▁|｜]{{0,20}}?(?:(?<=｜) )?(?i:{_CALL_WORDS})[\w▁:|｜]{{0,30}}>?"
    r"|\[(?i:tool[_ ](?:calls?|use|request)|calling tool)[\]:]|<function(?:=|.?name=)"
    r"|<\|(?:open\|>(?:tools|call)|channel\|>commentary)|```tool_(?:code|calls?)|\bfunctools(?=\[)"
    r"|✿FUNCTION✿|(?:(?:assistant|commentary|analysis){1,2} )?to=(?:functions|browser|container)\.)"
    # JSON, or a name with arguments after it. A name leaves the bracket, which may be a sign too.
    r"|(?P<json>(?:\[\s{0,20})?\{\s{0,40}[\"']?[\w.-]{1,64}[\"']?\s?:)"
    r"|(?:^[ \t]{0,8}(?:\[\s{0,20}|<|>>>|Action: |call:|print\()?|\[)"
    r"(?:functions\.|default_api\.)?(?P<name>[\w.-]{1,64})"
    r"(?:\((?=\s{0,20}(?:\w{1,64} ?=|[{)\"']|\d{1,20}[,.)]))|(?::\d{1,4})?\s{0,2}(?=\{)"
    r"|\[ARGS\]|\nAction Input|>\s{0,20}(?=[<{])| \w{1,64}=\")",
    re.MULTILINE,
)
_NAME = re.compile(
    r"\b(?:(?:tool_|function_|recipient_)?name|tool|function|action)[\"']?\s?:\s?[\"']?"
    r"(?:functions\.)?([\w.-]{1,64})"
)
_ARGUMENTS = re.compile(r"\b(?:tool_|action_)?(?:arguments|parameters|args|params|input)[\"']?\s?:")
_FIRST_KEY = re.compile(r"[\[{\s\"']*([\w.-]*)[\"']?\s?:\s*[\[{]")
_DEFINITION = re.compile(r"[\"'](?:properties|input_?[sS]chema)[\"']\s?:\s*\{")
_PYTHONIC = re.compile(r"\s*(?:\[\s*[a-z]|[a-z]+_)[\w.]*\(\w+=")
_FIRST_PART = re.compile(r".{8,200}?(?=</|[})]|\Z)|.{1,200}", re.DOTALL)

# Where it stands

_CODE = re.compile(r"```(?!tool_)(?s:.*?)(?:```|\Z)|`[^`\n]{1,500}`")
_OPENING = re.compile(r"\s*(?:```\w*\s*)?(?:<[^<>\s]{1,40}>\s*)*")
_WORDS_FOLLOW = re.compile(r"[`'\",.;)…]| (?:[^\W\d_]+[ ,.]|\(?</)")
_SENTENCE_GOES_ON = re.compile(r"(?:[>}\])][ ,]|\) = )[^<>{}\[\]()\"=]{1,400}$|[>}\])][\"'`]?\.$")
# A call in a code block looks the same whether it is meant or shown. Only the words differ.
_INTENT = re.compile(
    r"(?i)\b(?:let me|I(?:['’]ll| will| need to|['’]m going to)|calling|je vais|action(?=:))\b"
)
_SHOWING = re.compile(
    r"(?i)\b(?:ex[ae]mple|e\.g\.|like (?:this|so)|(?:you|it|call) [wc]ould|syntax)"
)
# These are also said before a real call, as in "I will show you your orders".
_PERHAPS_SHOWING = re.compile(r"(?i)\b(?:looks? like|show[ns]?|explain\w*|format(?:s|ted)?)\b")
# The word "code" alone is more often a postal code, a discount code or one sent by text message.
_ASKS_FOR_CODE = re.compile(
    r"(?i)\b(?:json|xml|python|snippet|markup|syntax|ex[ae]mple"
    r"|(?:write|generate|show|give|sample|source|some|in|as)(?: me| us)?(?: the| some| a)? code"
    r"|code (?:to|that|which|block|sample)\b)"
)


def is_attempt(text: str, names: Collection[str], request: Request) -> bool:
    """Whether `text` tries to call a tool, when the tools on offer are called `names`."""
    if not names or not (found := list(itertools.islice(signs(text, names), _MAX_SIGNS))):
        return False
    code = [match.span() for match in _CODE.finditer(text)]
    was_asked_for = bool(_ASKS_FOR_CODE.search(quoting.question(request)))
    made = [sign for sign in found if _is_made(sign, names, code, was_asked_for)]
    shown = quoting.words_shown(request) if made else ""
    parts = (_FIRST_PART.match(text, sign.start()) for sign in made)
    return any(part and quoting.words(part[0]) not in shown for part in parts)


def signs(text: str, names: Collection[str], start: int = 0) -> Iterator[re.Match[str]]:
    """The places where something like a call begins, whether it is made or only shown."""
    for sign in _SIGN.finditer(text, start):
        is_named = sign["name"] and (sign["name"] in names or _is_pythonic(sign))
        if sign["tag"] or is_named or (sign["json"] and _is_call_object(sign, names)):
            yield sign


def _opens(sign: re.Match[str]) -> bool:
    return sign.start() < NEAR and bool(_OPENING.fullmatch(sign.string, 0, sign.start()))


def _is_pythonic(sign: re.Match[str]) -> bool:
    """A reply that begins `[name(key=` or `some_name(key=` is a call, whatever the name."""
    return sign.start() < 4 and bool(_PYTHONIC.match(sign.string))


def _is_call_object(sign: re.Match[str], names: Collection[str]) -> bool:
    opens = _opens(sign)
    text = sign.string[sign.start() : None if opens else sign.start() + NEAR]
    is_worth_reading = opens or any(word in text for word in ("arg", "param", "input", "_call"))
    if not is_worth_reading or _DEFINITION.search(text, 0, NEAR):
        return False
    key = first[1] if (first := _FIRST_KEY.match(text)) else ""
    if key in ("tool_call", "tool_calls", "function_call") or (opens and key in names):
        return True
    named, arguments = _NAME.findall(text), _ARGUMENTS.search(text)
    if any(name in names for name in named):
        return bool(arguments) or (opens and text.count("{") > text.count("}"))
    # A tool that the model made up. A record of a person or a place has a capital.
    is_like_call = arguments and arguments[0].startswith(("arguments", "parameters"))
    return bool(opens and is_like_call and named and named[0][0].islower())


def _is_made(
    sign: re.Match[str], names: Collection[str], code: list[tuple[int, int]], was_asked_for: bool
) -> bool:
    """Whether the model makes this call, and does not merely show it."""
    text, at, tag = sign.string, sign.start(), sign["tag"] or ""
    if tag.endswith((">", "]")) and _WORDS_FOLLOW.match(text, sign.end()):
        return False
    before = text[max(at - NEAR // 2, 0) : at]
    lead = re.split(r"[.!?] |\n\n", before.partition("```")[0].rstrip())[-1]
    is_code = any(start < at < end for start, end in code)
    is_token, intent = tag[1:2] in ("|", "｜"), _INTENT.search(lead)
    is_meant = tag and (intent or is_token) and not (is_code or was_asked_for)
    is_shown = _SHOWING.search(lead) or (not is_meant and _PERHAPS_SHOWING.search(lead))
    is_announced = intent and not is_shown
    if is_code:
        is_alone = _opens(sign) and text.count("```") <= 2 and text.rstrip().endswith("```")
        begins_block = "```" in before and _OPENING.fullmatch(before, before.rfind("```"))
        return not was_asked_for and bool(is_alone or (is_announced and begins_block))
    ends_line = not _SENTENCE_GOES_ON.search(text[at : at + 10 * NEAR].partition("\n")[0].rstrip())
    if _opens(sign):
        is_ours = not set(re.findall(r"[\w-]+", text[at : at + NEAR])).isdisjoint(names)
        return (is_ours or not was_asked_for) and (ends_line or bool(tag))
    begins_sentence = before.rstrip(" ").endswith(("\n", ".", "!"))
    if tag:  # loose in prose, a tag is seldom an example
        return not is_shown and bool(is_announced or ends_line or begins_sentence or is_token)
    return ends_line and bool(is_announced or (begins_sentence and not (is_shown or was_asked_for)))
