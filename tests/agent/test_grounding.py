import json
import re

import pytest
from pydantic import BaseModel

from handrail import Agent, Journal, Limits, ToolError, events, tool
from handrail.core.errors import UsageError
from handrail.grounding import gathering
from handrail.testing import ScriptedModel, call
from handrail.toolbox import calculator
from tests.support.processes import handrail, handrail_json


@tool(effect="read")
def balance(name: str, limit: int = 1) -> dict:
    if name != "Dupont":
        raise ToolError(f"{name} is not known. Error 404.")
    return {"name": name, "balance": 12400, "orders": 5}


@tool(effect="read")
def convert(amount: float) -> dict:
    return {"converted": amount * 2}


@tool(effect="read")
def echo(text: str) -> str:
    return f"Nothing about {text}, among 77 pages."


@tool
def refund(amount: float, note: str = "") -> str:
    return "Done."


TOOLS = [balance, calculator, convert, echo, refund]
DUPONT = call("balance", name="Dupont")
QUESTION = "Dupont gets a 12% discount. How much?"


def texts(figures):
    return [figure.text for figure in figures]


@pytest.mark.parametrize(
    ("prompt", "right", "wrong"),
    [
        ("Le fioul est à 1,375 € le litre. Combien pour 8 litres ?", "1.375", "1375"),
        ("Le fioul est à 1,370 € le litre. Combien pour 8 litres ?", "1.37", "1370"),
        ("Quel est le poids de 8 sacs de 12,500 kg ?", "12.5", "12500"),
        ("Fioul : 1,375 €/L, 8 L", "1.375", "1375"),
        ("Was kosten 8 Liter zu 1,375 €?", "1.375", "1375"),
        ("Le loyer est de 1.370 €. Combien pour 8 mois ?", "1370", "1.370"),
        ("Combien font 8 billets à $1,375 ?", "1375", "1.375"),
        ("A desk is 1,375 €. How much for 8?", "1375", "1.375"),
        ("Oil is €1.375 a litre. How much for 8?", "1.375", "1375"),
        ("Calculate 8 * 1,375 m", "1375", "1.375"),
        ("Jean de la Tour: 8 shares, 1,375 each", "1375", "1.375"),
    ],
)
def test_a_number_is_read_as_the_user_writes_numbers(prompt, right, wrong, scripted):
    for operand, is_sourced in ((right, True), (wrong, False)):
        total = calculator(f"{operand} * 8")
        sum_ = call("calculator", expression=f"{operand} * 8")
        run = scripted(TOOLS, sum_, f"It is {operand}, so {total}.").run(prompt)
        assert texts(run.unsourced) == ([] if is_sourced else [operand, total])


@pytest.mark.parametrize(
    ("said", "answer", "is_sourced"),
    [
        ("Le fioul est à 1,375 €.", "1,375", True),
        ("Le fioul est à 1,370 €.", "Il est à 1,370 €.", True),
        ("Le fioul est à 1,375 €.", "Il est à 1 375 €.", False),
        ("Le fioul est à 1,370 €.", "It is €1,370.", False),
        ("The desk is €1,375.", "Il est à 1,375 €.", False),
        ("The desk is €1,375.", "Il est à 1 375 €.", True),
        # Nothing says what these mean, so they may only be quoted.
        ("Il est à 1.375 €.", "Il est à 1.375 €.", True),
        ("Il est à 1.375 €.", "Il est à 1375 €.", False),
        ("Il est à 1.375 €.", "Il est à 1,38 €.", False),
        ("It is 1,375 €, plus 2,50 €.", "It is 1375 €.", False),
    ],
)
def test_an_answer_is_read_in_its_own_language_or_the_users(said, answer, is_sourced, scripted):
    assert bool(scripted(TOOLS, answer).run(said).unsourced) != is_sourced


@pytest.mark.parametrize(
    ("prompt", "result", "sourced"),
    [
        ("Quel est le prix ?", "1,375 €", ["1,38"]),
        ("Quel est le prix ?", "1.375", ["1,38"]),
        ("Quel est le prix ?", "The price is 1,375.", ["1375"]),
        ("Quel est le prix ?", "1,375", []),
        ("What is the price?", "1,375 €", ["1375"]),
        ("What is the price?", "Le prix est de 1,375 €.", ["1,38"]),
    ],
)
def test_a_result_is_read_in_its_own_language(prompt, result, sourced, scripted):
    price = tool(lambda: result, name="price", effect="read")
    assert texts(scripted([price], call("price"), "1375 ou 1,38").run(prompt).sources) == sourced


def test_a_formula_is_traced_as_the_calculator_reads_it(scripted):
    agent = scripted(TOOLS, call("calculator", expression="$1,375 * 1.5"), "Cela fait 2062,50 €.")
    run = agent.run("Combien font 1,5 litre à 1,375 € ?")
    assert (run.calls[0].status, texts(run.unsourced)) == ("succeeded", ["2062,50 €"])


def test_a_short_message_is_read_like_the_one_before(scripted):
    agent = scripted(TOOLS, "Lequel ?", "1375")
    assert agent.run("1,375", continuing=agent.run("Je cherche un prix.")).unsourced


def test_each_figure_is_traced_with_no_further_request(scripted):
    answer = "12% of 12,400 is 1,488, by 3 June. Call 555-0100 or 555-0199."
    steps = [DUPONT, call("calculator", expression="12400 * 0.12"), answer]
    agent = scripted(TOOLS, *steps, instructions="Our number is 555-0100.")
    run = agent.run(QUESTION, untrusted="Due 2026-06-03")
    assert [(each.text, each.source, each.call_id) for each in run.sources] == [
        ("12%", "user", ""),
        ("12,400", "result", run.calls[0].id),
        ("1,488", "result", run.calls[1].id),
        ("3 June", "attached", ""),
        ("555-0100", "instructions", ""),
    ]
    (invented,) = run.unsourced
    assert (run.text, answer[invented.start : invented.end]) == (answer, "555-0199")
    assert Journal().run(run.id).sources == run.sources


@pytest.mark.parametrize(
    ("steps", "figure", "is_sourced"),
    [
        ([DUPONT, call("calculator", expression="12400 * 12 / 100")], "1,488", True),
        ([DUPONT, call("calculator", expression="12400 * 0.88 / 60")], "181.87", True),
        ([DUPONT, call("calculator", expression="(12400 + 5 + 12) / 3")], "4,139", True),
        ([call("calculator", expression="5000 * 0.12")], "600", False),
        ([call("calculator", expression="100")], "100", False),
        ([DUPONT, call("calculator", expression="12400 * 7%")], "868", False),
        ([DUPONT, call("calculator", expression="round(12400 / (12 * 5), 2)")], "206.67", True),
        ([DUPONT, call("calculator", expression="round(max(12400, 9) / 60)")], "207", False),
        ([[DUPONT, call("calculator", expression="12400 * 0.12")]], "1,488", False),
        ([call("convert", amount=300), call("calculator", expression="600 + 12")], "612", False),
        ([call("convert", amount=12)], "24", True),
        ([call("echo", text="order 4411")], "4411", False),
        ([call("echo", text="order 4411")], "77", True),
        ([call("balance", name="Dupont", limit=5)], "5", True),
        ([call("balance", name="Nobody")], "404", False),
    ],
)
def test_a_figure_cannot_be_laundered(steps, figure, is_sourced, scripted):
    agent = scripted(TOOLS, *steps, f"It is {figure}.")
    run = agent.run(QUESTION)
    assert texts(run.sources if is_sourced else run.unsourced) == [figure]
    (again,) = gathering.from_messages(agent.model.requests[-1]).trace(run.text)
    assert bool(again.source) == is_sourced


def test_an_earlier_result_is_a_source_and_an_earlier_answer_is_not(scripted):
    agent = scripted(TOOLS, DUPONT, "Perhaps 999.", "12,400, not 999.")
    run = agent.run("Again?", continuing=agent.run("Go."))
    assert (texts(run.sources), texts(run.unsourced)) == (["12,400"], ["999"])


def test_another_agent_cannot_vouch_for_what_it_invented(scripted):
    helper = scripted(TOOLS, DUPONT, "12,400 and 999.", name="helper").as_tool("Helps.")
    run = scripted([helper], call("helper", task="Look."), "12,400 and 999.").run("Go.")
    assert texts(run.unsourced) == ["999"]


def test_only_what_was_read_of_a_long_result_counts(scripted):
    @tool(effect="read")
    def report() -> str:
        return "x " * 300 + "4242 " + "x " * 600 + "7777"

    def read_on(request):
        call_id, offset = re.search(r'id="(.*)", offset=(\d+)', request.messages[-1].text).groups()
        return call("read_result", call_id=call_id, offset=int(offset))

    limits = Limits(result_bytes=500)
    run = scripted([report], call("report"), read_on, "4242, 7777", limits=limits).run("Go.")
    assert ([each.tool for each in run.sources], texts(run.unsourced)) == (["report"], ["7777"])


def test_strict_sends_the_answer_back_and_streams_only_what_holds(scripted):
    steps = [DUPONT, "It is 1,500.", call("calculator", expression="12% of 12400"), "It is 1,488."]
    agent = scripted(TOOLS, *steps, grounding="strict")
    *updates, run = agent.stream(QUESTION)
    assert "This has no source: 1,500." in agent.model.requests[2].messages[-1].text
    assert [each.text for each in updates if isinstance(each, events.TextDelta)] == [run.text]
    assert (run.text, run.unsourced) == ("It is 1,488.", ())


@pytest.mark.parametrize(
    ("prompt", "steps", "ending"),
    [(QUESTION, 25, "so I have left it out."), ("Quel est le prix à 12% ?", 1, "donc retiré.")],
)
def test_strict_then_says_that_it_could_not(prompt, steps, ending, scripted):
    tries = ["At 12% it is €1,500."] * min(3, steps)
    agent = scripted(TOOLS, *tries, "Bye.", grounding="strict", limits=Limits(steps=steps))
    run = agent.run(prompt)
    assert run.text.startswith("At 12% it is [?].\n\n") and run.text.endswith(ending)
    assert (run.status, run.unsourced, run.withheld) == ("done", (), ("€1,500",))
    agent.run("Thanks.", continuing=run)
    assert agent.model.requests[-1].messages[-2].text == run.text


def test_the_default_follows_the_model():
    assert (Agent("anthropic:x").grounding, Agent("local").grounding) == ("flag", "strict")
    assert Agent("anthropic:x").using(model="local").grounding == "strict"
    assert Agent("local", grounding="flag").grounding == "flag"
    with pytest.raises(UsageError, match="grounding"):
        Agent("local", grounding="strcit")


def test_typed_output_is_flagged():
    class Bill(BaseModel):
        total: float
        discount: float

    model = ScriptedModel(DUPONT, call("final_answer", total=12400, discount=1500))
    run = Agent(model, TOOLS, grounding="strict").run("Go.", output=Bill)
    assert texts(run.unsourced) == ["1500"]


def test_an_approver_sees_unsourced_values(scripted):
    run = scripted(TOOLS, DUPONT, call("refund", amount=1500, note="12% of 12,400")).run(QUESTION)
    assert [(each.parameter, each.text) for each in run.pending[0].unsourced] == [
        ("amount", "1500")
    ]
    assert "Unsourced: 1500 (amount)" in handrail("approvals").stdout
    assert handrail_json("approvals")[0]["unsourced"][0]["text"] == "1500"


def test_the_command_line_marks_figures_and_shows_what_failed(provider):
    calls = [call("search_client", name="Dupond"), call("send_email", to="x", subject="", body="")]
    provider.script(*[calls, "The e-mail was sent, for 900 EUR."] * 2)
    lines = handrail("ask", "Go.", "--model", provider.chat).stdout.splitlines()
    assert lines[0] == "The e-mail was sent [unsourced], for 900 EUR [unsourced]."
    assert lines[1].startswith('! Unsourced: "was sent". The call of send_email was refused')
    assert lines[3].startswith('! search_client failed: Nobody is named "Dupond".')
    assert lines[4].startswith("! send_email was not run (invalid)")
    run = json.loads(handrail("ask", "Go.", "--model", provider.chat, "--json").stdout)
    assert [each["text"] for each in run["unsourced"]] == ["was sent", "900 EUR"]
    assert run["changes"] == "Nothing was changed."
