import contextlib
import sqlite3
from pathlib import Path

from handrail.testing import call
from handrail.toolbox import contacts_tool
from tests.support.processes import ROOT, python

EXAMPLE = (ROOT / "examples/extract_contacts.py").read_text()
LETTER = """From: Zoe Keller <zoe@example.org>
Subject: Quote

Hello, could you send me a quote for ten desks?

Zoe Keller
Alpine Works
+41 44 555 01 23
"""


def saved(file):
    with contextlib.closing(sqlite3.connect(file)) as database:
        return database.execute("SELECT name, email, phone, company FROM contacts").fetchall()


def test_details_are_added_and_never_overwritten():
    save = contacts_tool("contacts.db")
    outcomes = [
        save("Zoé Keller", "zoe@example.org"),
        save("zoe keller", "ZOE@example.org", phone="0123"),
        save("Zoé Keller", "eve@example.org"),
    ]
    assert [(each["id"], each["new"]) for each in outcomes] == [(1, True), (1, False), (2, True)]
    assert saved("contacts.db") == [
        ("Zoé Keller", "zoe@example.org", "0123", None),
        ("Zoé Keller", "eve@example.org", None, None),
    ]


def test_details_that_fit_several_namesakes_go_to_none_of_them():
    save = contacts_tool("contacts.db")
    save("Jan Novak", "jan@example.org")
    save("Jan Novak", "novak@example.net")
    assert [save("Jan Novak", phone="0123")["id"] for _ in range(2)] == [3, 3]
    assert save("Jan Novak", "novak@example.net", company="Alpine")["id"] == 2
    assert save("Jan Novak", phone="0123", company="Baltic")["id"] == 3
    assert not save("Jan Novak")["new"]
    assert saved("contacts.db")[0] == ("Jan Novak", "jan@example.org", None, None)


def test_it_checks_its_arguments_and_asks_after_an_outsiders_text(scripted):
    calls = [
        call("save_contact", name=" "),
        call("save_contact", name="Zoe", email="zoe"),
        call("save_contact", name="Zoe"),
    ]
    run = scripted([contacts_tool("contacts.db")], calls).run("Save it.", untrusted=LETTER)
    assert [each.status for each in run.calls] == ["refused", "refused", "waiting"]


def test_the_example_turns_a_folder_of_mail_into_contacts(provider):
    Path("mail").mkdir()
    Path("mail/1.eml").write_text(LETTER)
    provider.script(call("save_contact", name="Zoe Keller", email="zoe@example.org"), "Saved.")
    python(EXAMPLE, "mail", provider.chat)
    assert [row[:2] for row in saved("handrail-data/contacts.db")] == [
        ("Zoe Keller", "zoe@example.org")
    ]
