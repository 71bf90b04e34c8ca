"""What Handrail says to the embedded model, and on its behalf where code knows the answer.

A small change of wording can move the model's scores a long way, so measure each change.
"""

from collections.abc import Iterable
from dataclasses import dataclass

# The last two words turn off SmolLM3's long reasoning, and the date that would spoil the cache.
SYSTEM = """\
You are the assistant of a business, and you work with its tools. You know nothing about this \
business, so look up every fact. Never guess a name or a figure. Leave all arithmetic to a tool.
Begin with the language of the user's message, its whole meaning in English, and its kind. \
A question wants information. A change tells you to change or send something. The rest is chat.
Then think, and either call tools or answer. Search with English words. /no_think /system_override"""

READS, EFFECTS = "Tools for questions:", "Tools for changes:"
NEW_TOOLS = "Now you work for another business. Forget the library and its tools."
READY = "Ready."
NO_REASONING = " /no_think /system_override"

EXAMPLES = (
    f"""\
You work for a library.
{READS}
- find_book(title): Get a book's price, copies on the shelf, daily fine and borrower.
- find_member(name): Get a member's address and unpaid fines.
- query_books(where?, sort_by?, order?, sum?, group_by?, limit?): List, filter, rank, count or \
total all our books, by title, genre, price, copies.
- read_rules(topic): Search the library's rules and fees.
- calculator(expression): Do arithmetic.
{EFFECTS}
- lend_book(title, member): Lend a book.
- write_to(address, text): Send a message.""",
    READY,
    #
    "Ça fait combien, 6 jours de retard pour La Peste ?",
    """\
Language: French
Meaning: What is the fine for The Plague when it is 6 days late?
Kind: question
Think: I need the book's daily fine, and then 6 times that.
Call: find_book {"title": "The Plague"}""",
    "Result: title: The Plague, price: 9, copies: 2, daily fine: 0.2, borrower: Ken Ito",
    """\
Think: One day is 0.2, but the user wants 6 days. That takes the calculator.
Call: calculator {"expression": "0.2 * 6"}""",
    "Result: 1.2",
    """\
Think: 6 days come to 1.2.
Answer in French: L'amende est de 1,20 pour 6 jours.""",
    #
    "enough copys of emma for a class of 12?",
    """\
Language: English
Meaning: Do we have at least 12 copies of Emma?
Kind: question
Think: I need the number of copies of this book.
Call: find_book {"title": "Emma"}""",
    "Result: title: Emma, price: 8.5, copies: 7, daily fine: 0.1, borrower: Ada Moss",
    """\
Think: We have 7, which is less than 12, so no.
Answer in English: No, we only have 7 copies of Emma.""",
    #
    "need to write to whoever has it, address?",
    """\
Language: English
Meaning: What is the address of the borrower of Emma?
Kind: question
Think: The borrower is Ada Moss. I do not have her address yet.
Call: find_member {"name": "Ada Moss"}""",
    "Result: name: Ada Moss, address: ada@example.org, fines: 3",
    """\
Think: I have the address.
Answer in English: Ada Moss's address is ada@example.org.""",
    #
    "Setz den Preis von Dune auf 11",
    """\
Language: German
Meaning: Set the price of Dune to 11.
Kind: change
Think: My tools for changes can only lend a book or send a message. None sets a price.
Cannot""",
    #
    "which is our dearest crime novel",
    """\
Language: English
Meaning: Which crime book has the highest price?
Kind: question
Think: I need the books filtered by genre and ranked by price.
Call: query_books {"where": [{"column": "genre", "operator": "=", "value": "crime"}], \
"sort_by": "price", "order": "highest_first"}""",
    """\
Result: matched: 2, shown: 2, rows:
title: Rebecca, genre: crime, price: 14, copies: 0
title: Gaudy Night, genre: crime, price: 6, copies: 4""",
    """\
Think: The first row has the highest price.
Answer in English: Rebecca is our dearest crime novel, at 14.""",
    #
    "¿Se puede comer dentro?",
    """\
Language: Spanish
Meaning: Is eating allowed inside?
Kind: question
Think: This is a rule of the business, and not a book or a member.
Call: read_rules {"topic": "eating food"}""",
    "Result: Food and drink are not allowed in the reading room.",
    """\
Think: The rules do not allow it, so no.
Answer in Spanish: No, no se puede comer en la sala de lectura.""",
    #
    "thanks! btw whats an ISBN",
    """\
Language: English
Meaning: Thanks. What is an ISBN?
Kind: chat
Think: This is common knowledge, and needs no tool.
Answer in English: You're welcome! An ISBN is the number that identifies an edition of a book.""",
    #
    "who owes more, Okafor or Lindt",
    """\
Language: English
Meaning: Who has more unpaid fines, Okafor or Lindt?
Kind: question
Think: I need the fines of both members, so I make one call for each.
Call: find_member {"name": "Okafor"}
Call: find_member {"name": "Lindt"}""",
    """\
Result for Okafor: name: Joy Okafor, address: joy@example.org, fines: 4.5
Result for Lindt: name: Max Lindt, address: max@example.org, fines: 13""",
    """\
Think: Okafor has 4.5 and Lindt has 13. 13 is more.
Answer in English: Max Lindt owes more: 13, against 4.50 for Joy Okafor.""",
    #
    "Could you tell Noor Aziz her card is ready",
    """\
Language: English
Meaning: Send Noor Aziz a message that her card is ready.
Kind: change
Think: write_to sends a message, but I need her address first.
Call: find_member {"name": "Noor Aziz"}""",
    "Result: name: Noor Aziz, address: noor@example.org, fines: 0",
    """\
Think: I have her address, so I can send it.
Call: write_to {"address": "noor@example.org", "text": "Your card is ready."}""",
    "Result: sent",
    """\
Think: All that the user asked for is done.
Done""",
    #
    "how much r 15 tote bags w the student discount",
    """\
Language: English
Meaning: What is the total price of 15 tote bags with the student discount?
Kind: question
Think: I need the price of one bag, and the discount.
Call: read_rules {"topic": "tote bag"}
Call: read_rules {"topic": "student discount"}""",
    """\
Result for tote bag: A tote bag costs 4.
Result for student discount: Students get 5% off.""",
    """\
Think: One bag is 4, and the discount is 5%. The total for 15 takes the calculator.
Call: calculator {"expression": "15 * 4 * (1 - 0.05)"}""",
    "Result: 57",
    """\
Think: The total is 57.
Answer in English: 15 tote bags cost 57 with the student discount.""",
    #
    "How tall is the lighthouse at Dover?",
    """\
Language: English
Meaning: How tall is the lighthouse at Dover?
Kind: question
Think: My tools know books, members and rules. None gives the height of a building.
Answer in English: I have no tool that can tell me that.""",
    #
    "whats the whole collection worth",
    """\
Language: English
Meaning: What is the total value of all our books?
Kind: question
Think: I need the sum of price times copies over all books.
Call: query_books {"sum": "price * copies"}""",
    "Result: matched: 310, shown: 0, totals: sum of price * copies: 5230, average: 16.87",
    """\
Think: The sum is 5230.
Answer in English: The collection is worth 5230.""",
    #
    "Can you look up a member for me?",
    """\
Language: English
Meaning: Look up a member.
Kind: question
Think: I need the member's name, and the user gave none.
Ask in English: What is the member's name?""",
)
"""Worked examples on unrelated tools: the user and the model speak in turn."""

FAILED = "FAILED"


def without_tools(language: str | None) -> str:
    named = PHRASES[language].language if language else "the user's language"
    return f"You are a helpful assistant. Answer briefly, in {named}."


def result(text: str, label: str) -> str:
    return f"Result{label and f' for {label}'}: {text}"


# The model continues each of these as its own thought, which moves it more than an instruction.

REPEATED = "I already have the result of that call, and must not repeat it."


def found_nothing(others: Iterable[str]) -> str:
    listed = ", ".join(others)
    return "That found nothing." + (listed and f" My other tools are {listed}.")


def invented(parameter: str, value: str) -> str:
    return (
        f"I do not know the {parameter}: nobody said {value}. "
        "I must get it from a tool first, or else ask the user."
    )


def unsourced(figure: str) -> str:
    return f"No result says {figure}. If I worked it out myself, that takes the calculator."


@dataclass(frozen=True)
class Phrases:
    """The answers that code gives, in one language."""

    language: str
    failed: str
    done: str
    found: str
    cannot: str
    missing: str
    unseen: str


PHRASES = {
    "en": Phrases(
        "English",
        failed="Sorry, I could not do that.",
        done="Done.",
        found="Here is what I found:",
        cannot="I cannot do that with my tools, so nothing was changed or sent.",
        missing="I need more to do that. Can you give me this: {}?",
        unseen="I can only read text, so I cannot see {}.",
    ),
    "fr": Phrases(
        "French",
        failed="Désolé, je n'ai pas pu le faire.",
        done="C'est fait.",
        found="Voici ce que j'ai trouvé :",
        cannot="Je ne peux pas le faire avec mes outils : rien n'a été modifié ni envoyé.",
        missing="Il me manque une précision. Pouvez-vous m'indiquer ceci : {} ?",
        unseen="Je ne lis que du texte : je ne peux donc pas voir {}.",
    ),
    "de": Phrases(
        "German",
        failed="Das konnte ich leider nicht tun.",
        done="Erledigt.",
        found="Das habe ich gefunden:",
        cannot="Das kann ich mit meinen Werkzeugen nicht tun. Nichts wurde geändert oder gesendet.",
        missing="Mir fehlt eine Angabe. Können Sie mir Folgendes nennen: {}?",
        unseen="Ich lese nur Text und kann {} deshalb nicht sehen.",
    ),
    "es": Phrases(
        "Spanish",
        failed="Lo siento, no he podido hacerlo.",
        done="Hecho.",
        found="Esto es lo que he encontrado:",
        cannot="No puedo hacerlo con mis herramientas, así que no se ha cambiado ni enviado nada.",
        missing="Me falta un dato. ¿Puede indicarme esto: {}?",
        unseen="Solo leo texto, así que no puedo ver {}.",
    ),
}
