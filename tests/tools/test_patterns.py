import json
import random
import re
import subprocess

import pytest

from handrail import Tool
from handrail.core.errors import UsageError
from handrail.tools import patterns
from handrail.tools.arguments import InvalidArguments
from handrail.tools.javascript_regex import FOREIGN_SYNTAX

NODE = """
const read = (source) => {
  for (const flags of ["u", ""]) try { return new RegExp(source, flags + "y") } catch {}
}
// V8's own search also tries inside a surrogate pair, which the standard forbids under "u".
const occurs = (regex, text) => {
  const starts = [0]
  for (const x of regex.unicode ? text : text.split("")) starts.push(starts.at(-1) + x.length)
  return starts.some((at) => ((regex.lastIndex = at), regex.test(text)))
}
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"))
console.log(JSON.stringify(cases.map(([source, texts]) => {
  const regex = read(source)
  return regex ? texts.map((text) => occurs(regex, text)) : null
})))
"""
CHARACTERS = "aaabbbck_-.:/ 018\n\r\t\b\\[]{}&~é٣\x85\ufeff\u2028😀"
ATOMS = [
    *"aaabbbc.-_:/ 1é😀]{}&~",
    *r"\d \D \w \W \s \S \n \t \- \: \/ \. \_ \e \\ \[ \] \0 \01 \8 \cJ \c \x61 \x6".split(),  # noqa: SIM905
    *r"\u0061 \u{61} \ud83d \ud83d\ude00 \p{L} \P{Nd} \k \1 \2 \k<n> \b \B ^ $ && -- [".split(),  # noqa: SIM905
]
OPENINGS = ["(", "(", "(?:", "(?<n>", "(?=", "(?!", "(?<=", "(?<!"]
QUANTIFIERS = ["*", "+", "?", "{2}", "{0,2}", "{1,}", "*?", "+?", "{,2}", "{2,1}", *[""] * 18]


def random_pattern(chance, depth=0):
    def atom():
        if (kind := chance.random()) < 0.2 and depth < 3:
            return f"{chance.choice(OPENINGS)}{random_pattern(chance, depth + 1)})"
        if kind < 0.4:
            members = chance.choices([*ATOMS, *"-" * 8], k=chance.randrange(5))
            return f"[{chance.choice(['', '^'])}{''.join(members)}]"
        return chance.choice(ATOMS)

    terms = (atom() + chance.choice(QUANTIFIERS) for _ in range(chance.randrange(1, 4)))
    return "".join(term + "|" * (chance.random() < 0.15) for term in terms)


def differences(seed, count):
    """Yields each pattern and text on which we disagree with Node."""
    chance, cases = random.Random(seed), []
    for _ in range(count):
        source = chance.choice(["{}", "^(?:{})$"]).format(random_pattern(chance))
        source = re.sub(r"\(\?<n>(?=.*\(\?<n>)", "(", source)  # Node 22 takes a name only once
        letters = [*CHARACTERS, *source * 2]
        texts = ["".join(chance.choices(letters, k=chance.randrange(5))) for _ in range(30)]
        cases.append((source, texts))
    node = subprocess.run(["node", "-e", NODE], input=json.dumps(cases), text=True, stdout=-1)
    answers = json.loads(node.stdout)
    assert sum(1 for x in answers if x and any(x) and not all(x)) > count / 4
    for (source, texts), expected in zip(cases, answers, strict=True):
        try:
            dialect = patterns.compiled(source).dialect
        except ValueError:
            dialect = None
        if dialect == "foreign":
            assert FOREIGN_SYNTAX.search(source)
        elif dialect and expected:
            pairs = zip(texts, expected, strict=True)
            yield from ((source, x) for x, y in pairs if patterns.matches(source, x) != y)
        elif dialect or expected:
            yield source, None


@pytest.mark.node
def test_random_patterns_load_and_match_as_in_node():
    assert list(differences(seed=1, count=2000)) == []


def tool(schema):
    return Tool.from_schema("find", "Find.", {"properties": {"q": schema}}, str, effect="read")


def accepts(schema, value):
    try:
        tool(schema).validate(json.dumps({"q": value}))
    except InvalidArguments:
        return False
    return True


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^[\w-.]+$", "a-b.c", "é"),
        (r"^[a-z[\]]+$", "a[]", "A"),
        (r"^https\:\/\/", "https://a", "http://a"),
        (r"^\d+$", "12", "12\n"),
        (r"^[^]{2}$", "\n😀", "a"),
        (r"^.$", "😀", "\r"),
        (r"^\_..$", "_😀", "_a"),
        (r"^(?<q>['\"])?\w+\k<q>$", "ab", "'ab"),
        (r"^(?:(a)|b)+\1$", "ab", "aba"),
        (r"^(?!\.)(?<!x)\bid\b", "idé", "ids"),
        (r"^\p{L}{1,255}$", "Ωé", "1"),
        (r"^.{0,65535}$", "a" * 65535, "a" * 65536),
        # Other languages' syntax keeps the meaning that its author gave it.
        (r"\A[[:alpha:]]+\z", "ab", "Aab1z"),
        (r"^\p{L}+\-\x{41}$", "é-A", "p{L}-A"),
        (r"(?i)^(?P<x>[^\W_])++$", "Sk", "_"),
        (r"(?sx) ^ a . b $ # all", "a\nb", "a b "),
    ],
    ids=lambda value: ascii(value[:20]),
)
@pytest.mark.parametrize("draft", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_a_pattern_in_a_tool(pattern, good, bad, draft):
    schema = draft | {"properties": {"pattern": {"pattern": pattern}}}
    made = Tool.from_schema("find", "Find.", schema, str)
    assert made.spec.input_schema["properties"] == schema["properties"]
    made.validate(json.dumps({"pattern": good}))
    with pytest.raises(InvalidArguments, match=r"pattern: .* does not match") as raised:
        made.validate(json.dumps({"pattern": bad}))
    assert pattern in str(raised.value)


def test_patterns_for_keys_in_alternatives_and_in_data():
    by_key = {r"^[\w-.]+\b$": {"anyOf": [{"type": "integer"}, {"pattern": r"^\:"}]}}
    schema = {"patternProperties": by_key, "additionalProperties": False}
    assert accepts(schema, {"a-b": 1, "c.d": ":"})
    assert not any(accepts(schema, x) for x in ({"a-b": "x"}, {"é": 1}, {"a" * 1001: 1}))
    old = {"$schema": "http://json-schema.org/draft-07/schema#"}
    Tool.from_schema("find", "Find.", old | schema | {"type": "object"}, str).validate('{"a.b": 1}')
    assert accepts({"const": {"pattern": "("}}, {"pattern": "("})


@pytest.mark.parametrize(
    "pattern",
    [
        "(",
        "a)",
        "[b-a]",
        "a**",
        "\\",
        "((a{999}){999}){999}",
        "(" * 9999,
        "(" * 30 + "a" + ")+" * 30,
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_or_huge_pattern_is_named(pattern):
    with pytest.raises(UsageError, match=r"the pattern .* cannot be read"):
        tool({"pattern": pattern})


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": r"^(a|aa)+\1$"}, "a" * 80 + "b"),
        ({"not": {"pattern": r"^(a|aa)+\1$"}}, "a" * 80 + "b"),
        ({"items": {"pattern": r"^(a|aa)+\1$"}}, ["a" * 80 + "b"] * 5000),
        ({"pattern": r"(?=a)a*[bc]"}, "a" * 900_000),
        ({"patternProperties": {r"^(a|aa)+\1$": {}}}, {"a" * 80 + "b": 1}),
    ],
    ids=["exponential", "negated", "many", "quadratic", "key"],
)
def test_a_slow_match_refuses_the_call(schema, value, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    with pytest.raises(InvalidArguments, match="takes too long"):
        tool(schema).validate(json.dumps({"q": value}))
