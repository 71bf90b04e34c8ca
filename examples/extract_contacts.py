"""Turn a folder of e-mails into contacts.

python examples/extract_contacts.py FOLDER [MODEL]
"""

import email
import email.policy
import sys
from pathlib import Path

from handrail import Agent, Limits, allow
from handrail.toolbox import contacts_tool

save_contact = contacts_tool("handrail-data/contacts.db")
agent = Agent(
    sys.argv[2] if sys.argv[2:] else "local",
    [save_contact],
    # A write asks once the model has read an outsider's text. This one only ever adds a contact,
    # and the agent has no other tool, so the worst that an e-mail can cause is a wrong entry.
    rules=[allow(save_contact)],
    limits=Limits(calls=3),
    name="extract-contacts",
)

for file in sorted(Path(sys.argv[1]).glob("*.eml")):
    message = email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    text = f"From: {message['From']}\n\n{body.get_content()[:4000] if body else ''}"
    run = agent.run(
        "Save the sender of this e-mail as a contact.", untrusted=text, tool_choice="save_contact"
    )
    saved = [call.arguments for call in run.calls if call.status == "succeeded"]
    print(repr(file.name), saved or f"not saved: {run.error or run.text!r}")
