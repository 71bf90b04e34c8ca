"""What Handrail says to the embedded model, and on its behalf where code knows the answer."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class CallForm:
    """How a list of calls is written."""

    opening: str
    closing: str
    explained: str


TAGGED = CallForm(
    "<tool_call>",
    "</tool_call>",
    """\
Reply in exactly this format, with no other text. For no call, give the empty list [].
<tool_call>[
{"name": "function1", "arguments": {"parameter1": "value1", "parameter2": "value2"}},
... (further calls, if needed)
]</tool_call>""",
)
"""SmolLM2 was trained on this form. Other models omit the tags, or stop after one call."""
BARE = CallForm(
    "",
    "",
    "Reply with one JSON list of all the calls, and no other text. "
    "For no call, give the empty list [].\n"
    '[{"name": "function1", "arguments": {"parameter1": "value1"}}, '
    '{"name": "function2", "arguments": {"parameter1": "value2"}}]',
)


def choosing(tools: str, form: CallForm) -> str:
    return f"""\
You turn a user's request into function calls. Make every call that the request needs, and no other.
If no function fits the request, or it lacks a value that the function requires, make no call.

These are the functions:
<tools>{tools}</tools>

{form.explained}"""


def with_known(question: str, facts: Iterable[str]) -> str:
    known = "\n".join(filter(None, facts))
    return f"Already known:\n{known}\n\n{question}" if known else question


def said_before(message: str, answer: str) -> str:
    return f'- The user said: "{message}" The reply was: "{answer}"'


def about_fit(question: str, tool: str) -> str:
    return (
        f'A user asks: "{question}"\nThere is a tool that does this: {tool}\n'
        "Is it the right tool for what the user asks?"
    )


@dataclass(frozen=True)
class Quiz:
    """A question to which the reply is one of two words."""

    system: str
    words: tuple[str, str]
    examples: tuple[tuple[str, str], ...]


_PARCEL = "Find a parcel's location and sender."
_FITS = (
    ("When does the Elm Road library close?", "Get the opening hours of a library.", "yes"),
    ("Who wrote the novel Emma?", "Count how often a book was borrowed.", "no"),
    ("What is a barcode?", _PARCEL, "no"),
    ("Where has 7731 got to?", _PARCEL, "yes"),
    (
        "Work out the volume of a cone of radius 2 and height 9.",
        "Calculate the surface of a cone.",
        "no",
    ),
    ("How old is Marta?", "Get an employee's job, birth date and office.", "yes"),
)
FIT = Quiz(
    "Answer yes or no.",
    ("yes", "no"),
    tuple((about_fit(question, tool), word) for question, tool, word in _FITS),
)
KIND = Quiz(
    "Sort each message. Say general for small talk, common knowledge, advice or writing. "
    "Say lookup if the answer must be looked up in the user's records or a live service.",
    ("general", "lookup"),
    (
        ("What is a barcode?", "general"),
        ("Where has parcel 7731 got to?", "lookup"),
        ("How old is Marta?", "lookup"),
        ("Who wrote Hamlet?", "general"),
        ("Have a nice evening!", "general"),
        ("what do we pay for toner", "lookup"),
        ("How do bees make honey?", "general"),
        ("Write a limerick about Cork.", "general"),
        ("Is orion free on Monday?", "lookup"),
    ),
)


@dataclass(frozen=True)
class Phrases:
    system: str
    with_facts: str
    copy_exactly: str
    """Added when an answer has been sent back."""
    failed: str
    """The label of a failed call among the facts."""
    thousands: str
    apology: str
    partly: str
    done: str
    found: str
    nothing: str
    several: str
    missing: str
    not_done: str
    unseen: str


ENGLISH = Phrases(
    system="You are a helpful assistant. Answer briefly, in the user's language.",
    with_facts="{question}\n\nTool results:\n{facts}\n\n"
    "Using only these results, give the answer in a full sentence.",
    copy_exactly="Copy figures exactly. Do not calculate or guess any.",
    failed="FAILED",
    thousands=",",
    apology="Sorry, I could not do that.\n{facts}",
    partly="Sorry, I could not do all of that.\n{facts}",
    found="Here is what I found:\n{facts}",
    nothing="I looked, and found nothing.",
    done="Done.\n{facts}",
    several="There is more than one match:\n{facts}\nWhich one do you mean?",
    missing="I need more to do that. Can you give me this: {values}?",
    not_done="I have done nothing more. If you want something done, please say it in full.",
    unseen="I can only read text, so I cannot see {names}.",
)
FRENCH = Phrases(
    system="Tu es un assistant serviable. Réponds brièvement, en français.",
    with_facts="{question}\n\nRésultats des outils :\n{facts}\n\n"
    "Avec ces seuls résultats, donne la réponse en français, par une phrase complète.",
    copy_exactly="Recopie les chiffres exactement. N'en calcule et n'en devine aucun.",
    failed="ÉCHEC",
    thousands=" ",
    apology="Désolé, je n'ai pas pu le faire.\n{facts}",
    partly="Désolé, je n'ai pas pu tout faire.\n{facts}",
    found="Voici ce que j'ai trouvé :\n{facts}",
    nothing="J'ai cherché, et je n'ai rien trouvé.",
    done="C'est fait.\n{facts}",
    several="Il y a plusieurs résultats :\n{facts}\nDuquel s'agit-il ?",
    missing="Il me manque une précision. Pouvez-vous m'indiquer ceci : {values} ?",
    not_done="Je n'ai rien fait de plus. Si vous voulez une action, dites-la en entier.",
    unseen="Je ne lis que du texte : je ne peux donc pas voir {names}.",
)
PHRASES = {"en": ENGLISH, "fr": FRENCH}
