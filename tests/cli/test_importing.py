from pathlib import Path

import pexpect

from tests.support.processes import HANDRAIL, handrail


def test_a_terminal_is_asked_once_and_a_choice_that_no_longer_fits_is_named():
    Path("a.csv").write_text("Nom;Prix HT;Prix TTC\nMiel\x1b[2J;10;1,200\n")
    assert '--column "price=Prix HT"' in handrail("import", "products", "a.csv", status=1).stderr
    child = pexpect.spawn(HANDRAIL[0], [*HANDRAIL[1:], "import", "products", "a.csv"], timeout=60)
    for shown in ('2. "Prix TTC"  1,200', '2. ","  1,200 is 1.200'):
        child.expect_exact(shown)
        child.expect_exact("Give its number")
        child.sendline("2")
    said = child.read().decode()
    assert r"name   Miel\x1b[2J" in said and "price  1.200" in said and "\x1b[2J" not in said
    assert 'price ("Prix TTC")' in handrail("import", "products", "a.csv").stdout

    Path("a.csv").write_text("Nom;Tarif\nMiel;10\n")
    failed = handrail("import", "products", "a.csv", status=1).stderr
    assert 'no column "Prix TTC"' in failed and "[imports.products]" in failed


def test_a_kept_encoding_does_not_garble_unicode():
    Path("a.csv").write_text("name\nŁukasz\n", "cp1250")
    handrail("import", "clients", "a.csv", "--encoding", "cp1250")
    for encoding in ("cp1250", "utf-8"):
        Path("a.csv").write_text("name\nŁukasz\n", encoding)
        assert "Łukasz" in handrail("import", "clients", "a.csv").stdout


def test_the_order_of_dates_and_a_type_are_kept_for_the_next_file():
    Path("a.csv").write_text("Day,Size\n01/02/2026,38\n")
    assert '--dates "mdy"' in handrail("import", "orders", "a.csv", status=1).stderr
    handrail("import", "orders", "a.csv", "--dates", "mdy", "--type", "Size=text")
    said = handrail("import", "orders", "a.csv").stdout
    assert "day   date  2026-01-02" in said and "size  text  38" in said
