import json
from pathlib import Path

import pytest

from handrail import Agent, Principal, tool
from handrail.checks.evaluation import Case, evaluate, judging, read_cases
from handrail.checks.evaluation.cases import save_run
from handrail.core.errors import UsageError
from handrail.policy import approvers, confirm
from handrail.testing import ScriptedModel, call
from handrail.toolbox import SampleShop
from tests.support.processes import handrail, handrail_json
from tests.support.provider import error

CASES = """
- name: balance
  prompt: What does Dupont owe?
  tags: lookup
  calls: {name: search_client, arguments: {name: dupont}}
  answer: {contains: 12400}
- name: <script>price
  prompt: How much is a chair?
  calls: [search_database]
- prompt: Hello
  calls: []
"""
DUPONT = call("search_client", name="Dupont")
FIRST = [DUPONT, "12 400,00 €", call("search_documents", query="chair"), "<b>No</b>.", "Hi."]


def outcome(case, *steps, tools=None):
    agent = Agent(ScriptedModel(*steps), tools or SampleShop().tools)
    (found,) = evaluate(agent, [Case.model_validate({"prompt": "Go."} | case)])
    return found


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("answer: {excludes: [12,400]}", 'quotes around "12,400"'),
        ("answer: {}", "checks nothing"),
        ("calls: {name: search_client, arguments: {nme: x}}", "Did you mean name"),
    ],
)
def test_a_case_that_cannot_be_meant(case, message):
    Path("cases.yaml").write_text(f"- prompt: Go.\n  {case}")
    with pytest.raises(UsageError, match=message):
        list(evaluate(Agent(ScriptedModel(), SampleShop().tools), read_cases("cases.yaml")))


@pytest.mark.parametrize("second", [[], [approvers("send_email", by="finance")]])
def test_it_gives_every_yes_that_a_tenants_call_needs(second):
    model = ScriptedModel(call("send_email", to="a@example.com", subject="", body=""), "Sent.")
    agent = Agent(model, SampleShop().tools, rules=[confirm("send_email"), *second])
    case = Case.model_validate({"prompt": "Go.", "calls": ["send_email"]})
    (found,) = evaluate(agent, [case], principal=Principal("ann", tenant="acme"))
    assert found.passed and not model.results[0].is_error


def test_an_amount_in_another_currency_is_not_the_answer():
    assert not outcome({"answer": {"contains": "$12,400"}}, DUPONT, "€12,400").passed


def test_one_tag_keeps_the_other_results(provider):
    Path("cases.yaml").write_text(CASES)
    provider.script(*FIRST, *FIRST[:2])
    handrail("eval", "cases.yaml", "--model", provider.chat, status=1)
    handrail("eval", "cases.yaml", "--model", provider.chat, "--tag", "lookup")
    assert len(Path("cases.results.jsonl").read_text().splitlines()) == 3


def test_no_effect_ever_runs():
    ran = []

    def work(name: str) -> str:
        ran.append(name)
        return "real"

    helper = Agent(ScriptedModel(), [], name="helper").as_tool("Helps.")
    tools = [
        tool(work, name="pay"),
        tool(work, name="note", effect="write"),
        tool(work, name="fetch", effect="read", outbound=True),
        tool(work, name="stubbed", effect="read"),
        tool(work, name="look", effect="read"),
        tool(work, name="delete_user", effect="read"),
    ]
    model = ScriptedModel(
        [*(call(t.name, name=t.name) for t in tools), call("helper", task="x")], "7"
    )
    agent = Agent(model, [*tools, helper], rules=[approvers("pay", by="finance")])
    case = Case(prompt="Go.", stubs=[{"name": "stubbed", "result": 7}], answer={"contains": 7})
    (found,) = evaluate(agent, [case])
    assert (ran, found.passed, agent.journal.exists()) == (["look"], True, False)
    assert [each.is_error for each in model.results] == [
        False,
        False,
        True,
        False,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        (
            {"calls": ["search_client"], "answer": {"contains": [["nothing", "MARIE"], "12400"]}},
            None,
        ),
        (
            {"calls": [{"name": "search_client", "arguments": {"name": {"contains": "dupont"}}}]},
            None,
        ),
        ({"calls": [], "may_call": "search_client"}, None),
        ({"calls": []}, "did not expect search_client"),
        ({"calls": ["search_client"] * 2}, "expected search_client"),
        ({"calls": [{"name": "search_client", "arguments": {"name": "Du"}}]}, "expected"),
        ({"answer": {"contains": 400}}, "lacks 400"),
        ({"answer": {"excludes": "marie"}}, "has marie"),
        ({"answer": {"matches": "^No"}}, "does not match"),
        ({"answer": {"language": "fr"}}, "not in French"),
        (
            {
                "answer": {"may_be_unsourced": False},
                "stubs": [{"name": "search_client", "error": "Down."}],
            },
            "unsourced: 12,400",
        ),
    ],
)
def test_judging(case, problem):
    found = outcome(case, DUPONT, "Marie owes 12,400.")
    assert problem in found.problems[0] if problem else found.passed


def test_expectations_pair_off_in_any_order():
    wanted = ["search_client", {"name": "search_client", "arguments": {"name": "Dupont"}}]
    assert outcome({"calls": wanted}, [DUPONT, call("search_client", name="Benali")], "ok").passed


def test_the_command_reports_resumes_and_compares(provider):
    Path("cases.yaml").write_text(CASES)
    provider.script(*FIRST[:-1], error(400, "Down"))
    model = ["--model", provider.chat]
    first = handrail("eval", "cases.yaml", *model, status=1)
    assert "[3/3] FAIL" in first.stderr and "1 of 3 passed" in first.stdout
    assert "search_database   search_documents  1" in first.stdout
    with Path("cases.results.jsonl").open("a") as file:
        file.write('{"cut')

    provider.script("Hi.")  # only the case that met an error runs again
    assert (
        handrail_json("eval", "cases.yaml", "--resume", "--min-pass", "66", *model)["passed"] == 2
    )

    provider.script("No idea.", call("search_database", query="chair"), "<b>Yes</b>", "Hi.")
    options = ["--out", "new.jsonl", "--compare", "cases.results.jsonl", "--html", "report.html"]
    change = handrail_json("eval", "cases.yaml", *options, *model, status=1)["comparison"]
    assert (change["fixed"], change["broken"]) == (["<script>price"], ["balance"])
    page = Path("report.html").read_text()
    assert "<svg" in page and "&lt;b&gt;Yes" in page and "<script" not in page
    assert "not a result" in handrail("eval", "cases.yaml", "--out", "cases.yaml", status=2).stderr


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("a.yaml", ""),
        ("a.yaml", "  - prompt: Hi\n    calls: []"),
        ("a.jsonl", '{"prompt":"Hi","calls":[]}'),
    ],
)
def test_a_run_becomes_a_case_that_replays_without_its_data(name, before, scripted):
    steps = [DUPONT, "She owes 12,400 EUR."]
    run = scripted(SampleShop().tools, *steps).run("Dupont: \U0001f600\x85?", untrusted="no: 010")
    Path(name).write_text(before)
    handrail("eval", name, "--save-run", run.id)
    case = read_cases(name)[-1]
    assert (case.prompt, case.attached) == (run.start.prompt, ["no: 010"])
    assert case.answer.contains == [["12,400 EUR"]]
    (found,) = evaluate(Agent(ScriptedModel(*steps), SampleShop("gone").tools), [case])
    assert found.passed and not Path("gone").exists()
    with pytest.raises(UsageError, match="already has"):
        save_run(run, Path(name))


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ({"prompt": "Hi"}, "a list of cases"),
        ([{"prompt": "Hi"}], "case 1: give calls or an answer"),
        ([{"prompt": "Hi", "cals": []}], "Did you mean calls"),
        ([{"prompt": "Hi", "contains": "a"}], "belongs under answer"),
        ([{"prompt": "Hi", "answer": {"matches": "("}}], "regular expression"),
        ([{"prompt": "Hi", "calls": []}] * 2, 'named "Hi"'),
        ([{"prompt": "Hi", "calls": [], "stubs": [{"name": "a"}]}], "either a result or an error"),
        ([{"prompt": "Hi", "calls": ["search_clients"]}], "Did you mean search_client"),
    ],
)
def test_a_mistake_is_named(cases, message):
    Path("cases.json").write_text(json.dumps(cases))
    with pytest.raises(UsageError, match=message):
        list(evaluate(Agent(ScriptedModel(), SampleShop().tools), read_cases("cases.json")))


@pytest.mark.parametrize(
    ("text", "language", "is_right"),
    [
        ("Miso pèse 4 kg.", "fr", True),
        ("Six nuits à Oslo : 4 euros.", "fr", True),
        ("Miso weighs 4 kg.", "fr", False),
        ("The café is open.", "fr", False),
        ("Crème brûlée: 4 left.", "en", True),
        ("Le chat est là.", "en", False),
    ],
)
def test_the_language_of_a_short_answer(text, language, is_right):
    run = Agent(ScriptedModel(text)).run("Is it 4?")
    case = Case(prompt="Is it 4?", answer={"language": language})
    assert (not list(judging.judge_answer(case.answer, run))) == is_right
