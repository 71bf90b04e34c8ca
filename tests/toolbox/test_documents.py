import re
from pathlib import Path

import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from handrail import ToolError
from handrail.core.errors import DataError
from handrail.toolbox import Store, documents_tool
from handrail.toolbox.data import documents

TERMS = """# Terms
## Refunds
Money is returned within 14 days.
```
# not a heading
```
## Delivery
Parcels leave on Tuesdays.
"""


def write_pdf(path, *pages, password=None):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="AES-256")
    writer.write(path)


@pytest.fixture
def search():
    Path("docs/.git").mkdir(parents=True)
    Path("docs/.git/secret.txt").write_text("refund")
    Path("docs/terms.md").write_text(TERMS)
    Path("docs/Congés.TXT").write_text("L'été, le magasin ferme à midi.\r\n", "cp1252")
    Path("docs/logo.png").write_bytes(b"\x89PNG")
    write_pdf("docs/manual.pdf", "Welcome.", "The warranty lasts five years.", "")
    done = Store("data").import_documents("docs")
    assert done.count == 3 and done.notes == [
        "Left out (not Markdown, text, PDF, .docx or HTML): logo.png.",
        "Left out (no text): manual.pdf, page 3.",
        "Congés.TXT was read as cp1252.",
    ]
    return documents_tool(Store("data"))


@pytest.mark.parametrize(
    ("query", "source", "text"),
    [
        ("What does our refund policy say?", "terms.md, Terms > Refunds", "# not a heading"),
        ("warranties", "manual.pdf, page 2", "five years"),
        ("horaires en ete", "Congés.TXT", "L'été"),
        ('"parcel* NOT (', "terms.md, Terms > Delivery", "Tuesdays"),
    ],
)
def test_a_passage_comes_with_its_source(query, source, text, search):
    found = {each["source"]: each["text"] for each in search(query)["results"]}
    assert text in found[source]


def test_markdown_as_people_write_it():
    rows = "".join(f"| Zone{n} | {n}.50 €. Paid ahead |\n" for n in range(90))
    text = "Fees\n====\n<!-- internal -->\nLes sommes remboursées, on reim-\nbursement.\n\n"
    Path("a.md").write_text(f"{text}| Zone | Fee |\n|---|---|\n{rows}", "utf-8")
    Store("data").import_documents("a.md")
    search = documents_tool(Store("data"))
    found = search("Zone77")["results"][0]
    assert found["source"] == "a.md, Fees" and found["text"].startswith("| Zone | Fee |")
    assert "| Zone77 | 77.50 €. Paid ahead |" in found["text"]
    found = [bool(search(x)["results"]) for x in ("remboursement", "reimbursement", "internal")]
    assert found == [True, True, False]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("knives", "A knife is sent in a box."),
        ("livrer", "Les colis sont livrés sous deux jours."),
        ("journaux", "Le journal du magasin."),
        ("Bücher", "Jedes Buch wird verpackt."),
        ("Lieferungen", "Die Lieferung ist kostenlos."),
        ("pagar", "Los pagos se hacen por adelantado."),
        ("spedire", "I pacchi sono spediti entro due giorni."),
    ],
)
def test_another_form_of_a_word_is_found_beside_a_word_that_matches(query, text):
    for name, content in {"a": text, "b": "Depot.", "c": "The printer.", "d": "Other."}.items():
        Path(f"{name}.txt").write_text(content, "utf-8")
    Store("data").import_documents(*Path().glob("*.txt"))
    found = documents_tool(Store("data"))(f"{query} depot print")["results"]
    assert {each["source"] for each in found} == {"a.txt", "b.txt"}


def test_nothing_is_found_that_is_not_there(search):
    assert search("What is the balance?")["results"] == []
    with pytest.raises(ToolError, match="handrail import documents"):
        documents_tool(Store("empty"))("refund")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: Path(path).write_text("%PDF-1.7 cut"), "cannot be read as a PDF"),
        (lambda path: write_pdf(path, ""), "holds no text"),
        (lambda path: write_pdf(path, "Hi", password="pw"), "needs a password"),
    ],
)
def test_one_bad_file_changes_nothing(write, message, search):
    Path("docs/terms.md").write_text("Changed.")
    write("docs/z.pdf")
    with pytest.raises(DataError, match=rf"z\.pdf.*{message}"):
        Store("data").import_documents("docs")
    assert "14 days" in search("refund")["results"][0]["text"]


@given(
    st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n", "x" * 450, "y " * 300]), max_size=30)
)
def test_splitting_loses_nothing_and_keeps_passages_short(pieces):
    passages = [text for _, text in documents.split([("", "".join(pieces))])]
    assert re.sub(r"\s", "", "".join(passages)) == re.sub(r"\s", "", "".join(pieces))
    assert all(0 < len(text) <= 702 for text in passages)


@pytest.mark.parametrize(
    ("query", "sources"),
    [
        ("退款期限", ["zh.txt"]),
        ("ポイントの有効期限", ["ja.txt"]),
        ("คืนเงิน", ["th.txt"]),
        ("VPN 设置", ["it.txt"]),
        ("天气", []),
    ],
)
def test_text_without_spaces_is_found(query, sources):
    texts = {
        "zh.txt": "顾客可以在三十天内申请退款，退款期限不得延长。",
        "ja.txt": "会員のポイントの有効期間は二年です。",
        "th.txt": "ลูกค้าสามารถขอคืนเงินได้ภายในสามสิบวัน",
        "it.txt": "在家工作时请先连接VPN再登录。",
    }
    for name, text in texts.items():
        Path(name).write_text(text, "utf-8")
    store = Store("data")
    store.import_documents(*texts)
    assert [each["source"] for each in documents_tool(store)(query)["results"]] == sources
