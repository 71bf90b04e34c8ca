"""What Handrail says to the embedded model, and on its behalf where code knows the answer."""

from dataclasses import dataclass


def choosing(tools: str) -> str:
    """The form of a call is the one that most small models were trained on."""
    return f"""\
You turn a user's request into function calls. Make every call that the request needs, and no other.
If no function fits the request, or it lacks a value that the function requires, make no call.

These are the functions:
<tools>{tools}</tools>

Reply in exactly this format, with no other text. For no call, give the empty list [].
<tool_call>[
{{"name": "function1", "arguments": {{"parameter1": "value1", "parameter2": "value2"}}}},
... (further calls, if needed)
]</tool_call>"""


def with_known(question: str, facts: str) -> str:
    return f"Already known:\n{facts}\n\n{question}"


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
    done: str
    found: str
    nothing: str
    several: str
    missing: str


ENGLISH = Phrases(
    system="You are a helpful assistant. Answer briefly, in the user's language.",
    with_facts="{question}\n\nTool results:\n{facts}\n\n"
    "Using only these results, give the answer in a full sentence.",
    copy_exactly="Copy figures exactly. Do not calculate or guess any.",
    failed="FAILED",
    thousands=",",
    apology="Sorry, I could not do that.\n{facts}",
    found="Here is what I found:\n{facts}",
    nothing="I looked, and found nothing.",
    done="Done.\n{facts}",
    several="There is more than one match:\n{facts}\nWhich one do you mean?",
    missing="I need more to do that. Can you give me this: {values}?",
)
FRENCH = Phrases(
    system="Tu es un assistant serviable. Réponds brièvement, en français.",
    with_facts="{question}\n\nRésultats des outils :\n{facts}\n\n"
    "Avec ces seuls résultats, donne la réponse en français, par une phrase complète.",
    copy_exactly="Recopie les chiffres exactement. N'en calcule et n'en devine aucun.",
    failed="ÉCHEC",
    thousands=" ",
    apology="Désolé, je n'ai pas pu le faire.\n{facts}",
    found="Voici ce que j'ai trouvé :\n{facts}",
    nothing="J'ai cherché, et je n'ai rien trouvé.",
    done="C'est fait.\n{facts}",
    several="Il y a plusieurs résultats :\n{facts}\nDuquel s'agit-il ?",
    missing="Il me manque une précision. Pouvez-vous m'indiquer ceci : {values} ?",
)
PHRASES = {"en": ENGLISH, "fr": FRENCH}
