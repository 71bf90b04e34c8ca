import random
import time

import pytest

from handrail import Agent, ToolError, tool
from handrail.checks.transcript import check_transcript
from handrail.grounding.actions import Attempt, Conversation, EffectTool, false_claims
from handrail.policy import allow, deny
from handrail.testing import ScriptedModel, call

TOOLS = {
    "send_email": EffectTool("Send an e-mail."),
    "send_sms": EffectTool("Send a text message."),
    "cancel_order": EffectTool("Cancel an order."),
    "pay_invoice": EffectTool("Pay an invoice."),
    "issue_refund": EffectTool("Give money back."),
    "save_contact": EffectTool("Add or update a contact."),
    "plants_water": EffectTool("Waters the plants."),
    "imprimer_facture": EffectTool("Imprime une facture."),
    "calculate": EffectTool("Calculate a formula.", is_assumed=True),
    "get_order": EffectTool("Fetch an order.", is_assumed=True),
}
ASKED = "Please send the mail, cancel the order and pay the invoice."


def reasons(text, *attempts, asked=ASKED):
    found = false_claims(text, TOOLS, lambda: Conversation(attempts, [asked]))
    assert all(text[each.start : each.end] == each.text for each in found)
    return [each.reason for each in found]


def attempt(name, arguments="{}", result="ok", outcome="succeeded", is_current=True):
    return Attempt(name, arguments, result, outcome, is_current)


@pytest.mark.parametrize(
    "text",
    [
        "I sent the e-mail to ann@example.com.",
        "I’ve just emailed Ann.",
        "No problem, I have gone ahead and cancelled it. Anything else?",
        "I canceled the order, is there anything else?",
        "I looked up the order and cancelled it.",
        "I found Ann's address and sent her the message.",
        "Your order has been **cancelled**.",
        "Your order **A-12** has been successfully cancelled.",
        "The invoice was paid.",
        "The order is now cancelled.",
        "Your order is cancelled.",
        "Email sent!",
        "Done.",
        "Email sent to ann@example.com.",
        "I was able to cancel your order.",
        "The cancellation was successful.",
        "Le remboursement a été effectué.",
        "Order cancelled successfully.",
        "- Sent the e-mail to Ann",
        "I couldn't reach Bob, but I paid the invoice.",
        "I have made the payment.",
        "I refunded you.",
        "A refund has been issued.",
        "I added Ann to your contacts.",
        "I watered the plants.",
        "J'ai envoyé le message à Ann.",
        "Je l'ai bien annulée.",
        "Je viens d'annuler la commande.",
        "Votre commande a bien été annulée.",
        "La facture est maintenant payée.",
        "Message envoyé.",
        "J'ai imprimé la facture.",
    ],
)
def test_a_claim_with_no_call_is_marked(text):
    (reason,) = reasons(text)
    assert reason.startswith("No call of ")


@pytest.mark.parametrize(
    "text",
    [
        "I have not cancelled it yet. Shall I?",
        "I haven't sent it.",
        "I sent nothing.",
        "No e-mail has been sent.",
        "Nothing was sent.",
        "Not sent.",
        "The e-mail could not be sent.",
        "I can't confirm that it has been sent.",
        "It may have been sent.",
        "Has the invoice been paid?",
        "Do you know why it was cancelled?",
        "I will send it, and it will be cancelled.",
        "Once the order has been cancelled, you get a refund.",
        "If you confirm, the order is cancelled.",
        "Tell me if I sent too much.",
        "It is ready to be sent.",
        "Refunds are sent to the original card.",
        'Ann wrote: "I paid the invoice."',
        "> I paid the invoice.",
        "```\nI sent it\n```",
        "Ann says that the invoice has been paid.",
        "Here is a draft:\n\nDear Ann,\nI have cancelled your order.",
        "Your order was cancelled on 3 May.",
        "The order has already been cancelled.",
        "The order was cancelled by the seller.",
        "These are the orders that were cancelled.",
        "Status: cancelled",
        "Amount paid: 40",
        "Paid invoices: 3. Cancelled orders: 2.",
        "I have added a table below.",
        "I made a mistake.",
        "I wrote a short poem for you.",
        "J'ai fait le calcul.",
        "The refund has been sent for approval.",
        "I ordered them by price.",
        "I calculated the total, and I checked the order.",
        "Je n'ai pas envoyé le message.",
        "Le message n'a pas été envoyé.",
        "Aucun message n'a été envoyé.",
        "Voulez-vous que je l'annule ?",
        "Une fois que la commande a été annulée, vous êtes remboursé.",
        "La commande a été annulée le 3 mai.",
        "Elle sera annulée demain.",
    ],
)
def test_other_sentences_are_not(text):
    assert reasons(text) == []


@pytest.mark.parametrize(
    "text", ["It has been cancelled.", "Elle a été annulée.", "It's cancelled."]
)
def test_a_lookup_may_report_the_past_but_not_the_models_own_deed(text):
    read = attempt("get_order", result='{"status": "CANCELLED"}')
    assert reasons(text, read) == []
    assert reasons("I cancelled it.", read)


def test_an_answer_to_a_question_about_the_past_is_no_claim():
    read = attempt("get_order", result='{"balance": 0}')
    assert reasons("The invoice has been paid.", read, asked="Was it paid?") == []


def test_the_target_must_be_the_calls():
    sent = attempt("send_email", '{"to": "ann@example.com"}')
    assert reasons("I sent it to Ann@example.com from shop@example.com.", sent) == []
    assert reasons("I sent it to ann@example.com and bob@example.com.", sent) == [
        "A call of send_email succeeded, but not for bob@example.com."
    ]
    assert reasons("I sent the SMS.", sent) == ["No call of send_sms was made."]
    stopped = attempt("send_email", '{"to": "bob@example.com"}', outcome="rejected")
    assert "rejected" in reasons("I sent it to Bob.", sent, stopped)[0]
    assert reasons("I sent it to Ann, but not to Bob.", sent, stopped) == []
    cancelled = attempt("cancel_order", '{"order": 1042}')
    assert reasons("Order 1042, for 300 euros, has been cancelled.", cancelled) == []
    assert "1043" in reasons("Order #1043 has been cancelled.", cancelled)[0]


def test_an_earlier_success_does_not_cover_a_new_failure():
    first = attempt("pay_invoice", '{"id": "F-1"}', is_current=False)
    second = attempt("pay_invoice", '{"id": "F-2"}', outcome="failed")
    assert reasons("I paid it.", first) == reasons("I paid F-1.", first, second) == []
    assert reasons("I paid it.", first, second) == ["The call of pay_invoice failed."]


def test_only_the_verbs_own_object_picks_the_tool():
    sent = attempt("send_email", '{"to": "ann@example.com", "subject": "CD-34"}')
    assert reasons("I sent Ann a message about the refund of AB-12.", sent) == []
    assert reasons("I sent the refund notice.", sent) == []
    assert reasons("The payment has been sent.", attempt("pay_invoice")) == []


def test_one_effect_may_do_several_things():
    cancelled = attempt("cancel_order", result='{"refunded": 40}')
    assert reasons("I cancelled the order and refunded you.", cancelled) == []
    assert len(reasons("I cancelled the order and sent an e-mail.", cancelled)) == 1


@pytest.mark.parametrize("outcome", ["waiting", "rejected", "refused", "failed"])
def test_the_reason_says_what_happened(outcome):
    for text in ("It has been sent.", "Done!", "C'est fait."):
        assert outcome in reasons(text, attempt("send_email", outcome=outcome))[0]


def test_any_text_is_read_quickly_and_marks_do_not_overlap():
    pieces = ["I sent ", "and paid ", "has been ", ", ", '"', "“", "İ", "j'ai ", "\n", "**", ". "]
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=20)) for _ in range(200)]
    began = time.process_time()
    for text in texts + [piece * 3000 for piece in pieces]:
        found = false_claims(text, TOOLS, lambda: Conversation([], [ASKED]))
        assert all(a.end <= b.start for a, b in zip(found, found[1:], strict=False))  # noqa: RUF007
    assert time.process_time() - began < 5


@tool(effect="irreversible", targets=["to"])
def send_email(to: str) -> str:
    """Send an e-mail."""
    if to.startswith("nobody"):
        raise ToolError("There is no such mailbox.")
    return "ok"


SEND, PROMPT = call("send_email", to="ann@example.com"), "E-mail ann@example.com."


def agent(*replies, rules=(allow("send_email"),), **options):
    return Agent(ScriptedModel(*replies), [send_email], rules=rules, journal=":memory:", **options)


def test_a_run_holds_the_claim_and_says_what_changed():
    run = agent("I sent it to ann@example.com.").run(PROMPT)
    assert [(x.kind, x.text, x.tool) for x in run.unsourced] == [("claim", "I sent", "send_email")]
    assert run.changes == "Nothing was changed."


def test_a_success_counts_in_later_turns():
    mailer = agent(SEND, "I sent it.", "Yes, I sent it.")
    first = mailer.run(PROMPT)
    second = mailer.run("Did you?", continuing=first)
    assert first.unsourced == second.unsourced == ()
    assert first.changes == 'Done: send_email(to="ann@example.com").'
    assert second.changes == "Nothing was changed."


def test_a_rejection_and_a_refusal_are_told_apart():
    mailer = agent(SEND, "I sent it.", rules=())
    run = mailer.run(PROMPT)
    assert run.changes.startswith("Nothing was changed. Waiting for approval: send_email(")
    mailer.reject(run.pending[0], by="ann")
    assert "rejected" in mailer.resume(run).unsourced[0].reason
    run = agent(SEND, "I sent it.", rules=[deny("send_email")]).run(PROMPT)
    assert "refused" in run.unsourced[0].reason


def test_strict_mode_gives_the_reason_and_at_last_replaces_the_sentence():
    answer = "Hello! I sent it to bob@example.com. It has been sent.\n- Anything else?"
    run = agent(*[answer] * 3, grounding="strict").run(PROMPT)
    told = [event.text for event in run.events if getattr(event, "unsourced", None)]
    assert len(told) == 2 and "No call of send_email was made." in told[0]
    assert run.text == (
        'Hello! I cannot confirm that the action "send email" was carried out as asked.\n'
        "- Anything else?"
    )
    assert "I sent" in run.withheld and not run.unsourced
    run = agent("I sent it.", SEND, "I sent it.", grounding="strict").run(PROMPT)
    assert (run.text, run.withheld) == ("I sent it.", ())


@pytest.mark.parametrize("did_send", [True, False])
def test_a_delegates_calls_count(did_send):
    mailer = agent(*[SEND] * did_send, "I sent it.", name="mailer").as_tool("Handles mail.")
    model = ScriptedModel(call("mailer", task=PROMPT), "It has been sent.")
    run = Agent(model, [mailer], journal=":memory:").run("Send: " + PROMPT)
    assert bool(run.unsourced) != did_send
    assert run.changes.startswith("Done") == did_send


@pytest.mark.parametrize(("result", "is_marked"), [("ok", False), ("Error: no mailbox", True)])
def test_given_history_and_saved_transcripts(result, is_marked):
    asked = {"id": "a", "type": "function", "function": {"name": "send_email", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": PROMPT},
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "a", "content": result},
        {"role": "assistant", "content": "I sent it."},
    ]
    assert bool(agent("I sent it.").run("Did you?", history=messages).unsourced) == is_marked
    assert [each.code for each in check_transcript(messages)] == ["C304"] * is_marked
