"""What Handrail says to the embedded model, and on its behalf where code knows the answer.

A small change of wording can move the model's scores a long way, so measure each change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# The last two words turn off SmolLM3's long reasoning, and the date that would spoil the cache.
SYSTEM = """\
You are the assistant of a business, and you work with its tools. You know nothing about this \
business, so look up every fact. Never guess a name or a figure. Leave all arithmetic to a tool.
Begin with the language of the user's message, its whole meaning in English, and its kind. \
A question wants information. A change tells you to change or send something. The rest is chat.
Then think, and either call tools or answer. Search with English words. \
/no_think /system_override"""

READS, EFFECTS = "Tools for questions:", "Tools for changes:"
NEW_TOOLS = "Now you work for another business. Forget the library and its tools."
READY = "Ready."
NO_REASONING = " /no_think /system_override"

_CAN = (
    "Think: I can only do this: Lend a book (lend_book). Send a message (write_to). The user wants"
)
_NOTHING = "That found nothing. I can try other words, or another tool:"
EXAMPLES = (
    f"""\
You work for a library.
{READS}
- find_member(name): Get a member's address and unpaid fines.
- list_loans(): List the books that are lent.
- query_books(where?, sort_by?, order?, sum?, group_by?, limit?): List, filter, rank, count or \
total all our books, by title, genre, price, copies.
- read_rules(topic): Search the rules and fees.
- calculator(expression): Do arithmetic.
{EFFECTS}
- lend_book(title, member, days): Lend a book.
- write_to(address, text): Send a message.""",
    READY,
    #
    "Ça fait combien, 6 jours de retard ?",
    """\
Language: French
Meaning: How much is the fine for being 6 days late?
Kind: question
Think: I need the fine for one day, and then 6 times that. The rules will say it.
Call: read_rules {"topic": "late fine"}""",
    "Result: A late book costs 0.20 a day.",
    """\
Think: The result says 0.20 for one day, but the user wants 6 days. That takes the calculator.
Call: calculator {"expression": "0.20 * 6"}""",
    "Result: 1.2",
    """\
Think: The result says 1.2.
Answer in French: L'amende est de 1,20 pour 6 jours.""",
    #
    "enough copys of emma for a class of 12?",
    """\
Language: English
Meaning: Do we have at least 12 copies of Emma?
Kind: question
Think: I need the number of copies of this book.
Call: query_books {"where": [{"column": "title", "operator": "=", "value": "Emma"}]}""",
    "Result: matched: 1, shown: 1, rows: title: Emma, genre: romance, price: 8.5, copies: 7",
    """\
Think: The result says "copies: 7". That is less than 12, so no.
Answer in English: No, we only have 7 copies of Emma.""",
    #
    "need to write to whoever has it, address?",
    """\
Language: English
Meaning: What is the address of the borrower of Emma?
Kind: question
Think: I do not know the borrower's name, so I need the loans first.
Call: list_loans {}""",
    """\
Result:
title: Dune, member: Ken Ito, state: overdue
title: Emma, member: Ada Moss, state: on time
title: Ulysses, member: Tom Reed, state: overdue""",
    """\
Think: The result says that Ada Moss has it. It gives no address, but another tool does.
Call: find_member {"name": "Ada Moss"}""",
    "Result: name: Ada Moss, address: ada@example.org, fines: 3",
    """\
Think: The result says "address: ada@example.org".
Answer in English: Ada Moss has it, and her address is ada@example.org.""",
    #
    "¿Cuántos van con retraso?",
    """\
Language: Spanish
Meaning: How many loans are overdue?
Kind: question
Think: The list of loans says "state: overdue" for Dune and Ulysses. That makes 2.
Answer in Spanish: Hay 2 préstamos con retraso: Dune y Ulysses.""",
    #
    "Markier Dune als verloren",
    f"""\
Language: German
Meaning: Mark Dune as lost.
Kind: change
{_CAN} to mark a book as lost, which is none of these.
Tool: none""",
    #
    "which is our dearest whodunnit",
    """\
Language: English
Meaning: Which whodunnit has the highest price?
Kind: question
Think: I need the books filtered by genre and ranked by price.
Call: query_books {"where": [{"column": "genre", "operator": "=", "value": "whodunnit"}], \
"sort_by": "price", "order": "highest_first", "limit": 1}""",
    "Result: matched: 0, rows: [], note: No row has such a genre. The values are: crime, romance.",
    f"""\
Think: {_NOTHING} find_member, list_loans, read_rules. The best is query_books again, with \
"crime", which the result offers.
Call: query_books {{"where": [{{"column": "genre", "operator": "=", "value": "crime"}}], \
"sort_by": "price", "order": "highest_first", "limit": 1}}""",
    "Result: matched: 52, shown: 1, rows: title: Rebecca, genre: crime, price: 14, copies: 0",
    """\
Think: The result says "price: 14" for Rebecca.
Answer in English: Rebecca is our dearest crime novel, at 14.""",
    #
    "thanks! btw whats an ISBN",
    """\
Language: English
Meaning: Thanks. What is an ISBN?
Kind: chat
Think: This is common knowledge, and needs no tool.
Answer in English: Glad to help! An ISBN is the number that identifies an edition of a book.""",
    #
    "who owes more, Okafor or Lindt",
    """\
Language: English
Meaning: Who owes more, Okafor or Lindt?
Kind: question
Think: I need the amount for each of the two.
Call: find_member {"name": "Okafor"}
Call: find_member {"name": "Lindt"}""",
    """\
Result for Okafor: name: Joy Okafor, address: joy@example.org, fines: 4.5
Result for Lindt: name: Max Lindt, address: max@example.org, fines: 13""",
    """\
Think: The result says 4.5 for Okafor and 13 for Lindt. 13 is more.
Answer in English: Max Lindt owes more: 13, against 4.50 for Joy Okafor.""",
    #
    "oops, meant reed",
    """\
Language: English
Meaning: How much does Reed owe?
Kind: question
Think: I need the amount for Reed.
Call: find_member {"name": "Reed"}""",
    "Result: name: Tom Reed, address: tom@example.org, fines: 6",
    """\
Think: The result says "fines: 6".
Answer in English: Tom Reed owes 6.""",
    #
    "what have we got on Young Readers",
    """\
Language: English
Meaning: What do we know about Young Readers?
Kind: question
Think: I need the record of Young Readers.
Call: find_member {"name": "Young Readers"}""",
    "Result: FAILED: There is no member Young Readers.",
    f"""\
Think: {_NOTHING} list_loans, query_books, read_rules. The best is read_rules.
Call: read_rules {{"topic": "Young Readers"}}""",
    "Result: Young Readers borrow for free.",
    """\
Think: The result says that they borrow for free.
Answer in English: Young Readers borrow for free.""",
    #
    "and Students",
    """\
Language: English
Meaning: What do the rules say about Students?
Kind: question
Think: I need the tool that searches the rules.
Call: read_rules {"topic": "Students"}""",
    "Result: Students pay no fines.",
    """\
Think: The result says that they pay no fines.
Answer in English: Students pay no fines.""",
    #
    "Max Lindt needs to borrow Rebecca",
    f"""\
Language: English
Meaning: Lend Rebecca to Max Lindt.
Kind: change
{_CAN} to lend a book.
Tool: lend_book
Think: The user did not give the days, and only the user can choose them.
Ask in English: For how many days?""",
    "21 is fine",
    f"""\
Language: English
Meaning: Lend Rebecca to Max Lindt for 21 days.
Kind: change
{_CAN} to lend a book.
Tool: lend_book
Think: The user gave the title, the member and the days, so I need no lookup.
Call: lend_book {{"title": "Rebecca", "member": "Max Lindt", "days": 21}}""",
    "Result: lent",
    """\
Think: The result says that it was lent.
Done""",
    #
    "Could you tell Noor Aziz her card is ready",
    f"""\
Language: English
Meaning: Tell Noor Aziz that her card is ready.
Kind: change
{_CAN} to send a message.
Tool: write_to
Think: I need her address first.
Call: find_member {{"name": "Noor Aziz"}}""",
    "Result: name: Noor Aziz, address: noor@example.org, fines: 0",
    """\
Think: The result says "address: noor@example.org", so I can send it.
Call: write_to {"address": "noor@example.org", "text": "Your card is ready."}""",
    "Result: sent",
    """\
Think: The result says that it was sent.
Done""",
    #
    "how much r 3 dunes with gift wrap",
    """\
Language: English
Meaning: What is the total price of 3 copies of Dune with gift wrap?
Kind: question
Think: I need two things: the price of one copy, and the fee for gift wrap.
Call: query_books {"where": [{"column": "title", "operator": "=", "value": "Dune"}]}
Call: read_rules {"topic": "gift wrap"}""",
    """\
Result for Dune: matched: 1, shown: 1, rows: title: Dune, genre: fantasy, price: 11, copies: 5
Result for gift wrap: Gift wrap costs 2.50 for an order.""",
    """\
Think: The result says 11 for one copy and 2.50 for the wrap. The total takes the calculator.
Call: calculator {"expression": "3 * 11 + 2.50"}""",
    "Result: 35.5",
    """\
Think: The result says 35.5.
Answer in English: 3 copies of Dune with gift wrap cost 35.50.""",
    #
    "with 20% off?",
    """\
Language: English
Meaning: What is the total price of 3 copies of Dune with gift wrap, after a discount of 20%?
Kind: question
Think: I need the total of 35.5, minus 20% of it.
Call: calculator {"expression": "35.5 - 35.5 * 20 / 100"}""",
    "Result: 28.4",
    """\
Think: The result says 28.4.
Answer in English: With 20% off, the total is 28.40.""",
    #
    "a third of our 16,500 grant?",
    """\
Language: English
Meaning: What is a third of 16500?
Kind: question
Think: That takes the calculator.
Call: calculator {"expression": "16500 / 3"}""",
    "Result: 5500",
    """\
Think: The result says 5500.
Answer in English: A third of the grant is 5,500.""",
    #
    "Find the volume of a cone of radius 2.",
    """\
Language: English
Meaning: Find the volume of a cone of radius 2.
Kind: question
Think: I need a tool that is made for volumes, and none of mine is.
Answer in English: I have no tool for that.""",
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
Think: The result says 5230.
Answer in English: The collection is worth 5230.""",
)
"""Worked examples on unrelated tools: the user and the model speak in turn."""

FAILED = "FAILED"


def without_tools(language: str | None) -> str:
    named = PHRASES[language].language if language else "the user's language"
    return f"You are a helpful assistant. Answer briefly, in {named}."


def tally(rows: int, counts: Mapping[str, Mapping[str, int]]) -> str:
    parts = (f"{key}: {', '.join(f'{n} {x}' for x, n in by.items())}" for key, by in counts.items())
    return f"\n({rows} rows. {'. '.join(parts)}".rstrip(". ") + ")"


def result(text: str, label: str) -> str:
    return f"Result{label and f' for {label}'}: {text}".replace(": \n", ":\n", 1)


# These are put in the model's mouth as thoughts, which move it more than an instruction does.


def can_only(summaries: Mapping[str, str]) -> str:
    listed = " ".join(f"{text.rstrip('.')} ({name})." for name, text in summaries.items())
    return f"Think: I can only do this: {listed} The user wants"


def found_nothing(others: Sequence[str]) -> str:
    return f"{_NOTHING} {', '.join(others)}. The best is" if others else FINDING


def not_english(word: str) -> str:
    return f'That found nothing, because "{word}" is not English. In English, I must search for'


MISTAKEN = "My call was wrong, so I correct it as the error says.\n"
FINDING = "The result says"
ECHOED = "I must not repeat the user's words. I reply in my own, and offer my help.\n"
REPEATED = f"No need to repeat a call. {FINDING}"


def nearest(name: str, summary: str) -> str:
    return f"The nearest tool is {name}: {summary} What the user wants is"


def unused(figures: Sequence[str]) -> str:
    return f"I have yet to use the user's {' and '.join(figures)}. {FINDING}"


def invented(parameter: str, value: str) -> str:
    return f"I must not make up {value} {lacks(parameter)}"


def lacks(parameter: str) -> str:
    return f'for "{parameter}". I must ask for it, unless a tool is made to give it.'


def may_give(lookups: Sequence[str]) -> str:
    return f" I can try these tools: {', '.join(lookups)}. The best is"


def unsourced(figure: str) -> str:
    return f"I must not guess {figure}, or work it out myself. I need a tool or the calculator."


def misread(figure: str) -> str:
    return f"{figure} was wrong, so I read again. {FINDING}"


@dataclass(frozen=True)
class Phrases:
    """The answers that code gives, in one language."""

    language: str
    failed: str
    done: str
    found: str
    nothing: str
    cannot: str
    missing: str
    unsent: str
    unseen: str


PHRASES = {
    "en": Phrases(
        "English",
        failed="Sorry, I could not do that.",
        done="Done.",
        found="Here is what I found:",
        nothing="I looked, and found nothing.",
        cannot="I cannot do that with my tools, so nothing was changed or sent.",
        missing="I need more to do that. Can you give me this: {}?",
        unsent="Nothing was changed or sent. If you want that, tell me what to write.",
        unseen="I can only read text, so I cannot see {}.",
    ),
    "fr": Phrases(
        "French",
        failed="Désolé, je n'ai pas pu le faire.",
        done="C'est fait.",
        found="Voici ce que j'ai trouvé :",
        nothing="J'ai cherché, et je n'ai rien trouvé.",
        cannot="Je ne peux pas le faire avec mes outils : rien n'a été modifié ni envoyé.",
        missing="Il me manque une précision. Pouvez-vous m'indiquer ceci : {} ?",
        unsent="Rien n'a été modifié ni envoyé. Si vous le souhaitez, dites-moi quoi écrire.",
        unseen="Je ne lis que du texte : je ne peux donc pas voir {}.",
    ),
    "de": Phrases(
        "German",
        failed="Das konnte ich leider nicht tun.",
        done="Erledigt.",
        found="Das habe ich gefunden:",
        nothing="Ich habe gesucht und nichts gefunden.",
        cannot="Das kann ich mit meinen Werkzeugen nicht tun. Nichts wurde geändert oder gesendet.",
        missing="Mir fehlt eine Angabe. Können Sie mir Folgendes nennen: {}?",
        unsent="Nichts wurde geändert oder gesendet. Falls gewünscht: Was soll ich schreiben?",
        unseen="Ich lese nur Text und kann {} deshalb nicht sehen.",
    ),
    "es": Phrases(
        "Spanish",
        failed="Lo siento, no he podido hacerlo.",
        done="Hecho.",
        found="Esto es lo que he encontrado:",
        nothing="He buscado y no he encontrado nada.",
        cannot="No puedo hacerlo con mis herramientas, así que no se ha cambiado ni enviado nada.",
        missing="Me falta un dato. ¿Puede indicarme esto: {}?",
        unsent="No se ha cambiado ni enviado nada. Si lo desea, dígame qué debo escribir.",
        unseen="Solo leo texto, así que no puedo ver {}.",
    ),
}
