"""Building the notifiers that the file names."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from handrail.config import shape
from handrail.config.equip import ToolBuilder
from handrail.core.errors import UsageError
from handrail.core.values import Principal
from handrail.tools.mistakes import suggestion

if TYPE_CHECKING:
    from handrail.integrations.notifying.notifier import Notifier


def notifiers(
    document: shape.Document, builder: ToolBuilder, person: Callable[[str], Principal]
) -> Iterator[tuple[str | None, "Notifier"]]:
    """Each with the tenant that it is confined to, if there is one."""
    if not (document.webhook or document.slack or document.email):
        return
    from handrail.integrations.mail import Email  # slow to import
    from handrail.integrations.webhook import SERVED_AT, Webhook

    if (document.slack or document.email) and not document.console:
        raise UsageError('Notifications link to the console. Add [console] with url = "https://…".')
    url = document.console.url if document.console else SERVED_AT
    for hook in document.webhook:
        secret, events = builder.secret(hook.secret), hook.events
        made = Webhook(hook.url, secret, content=hook.content, events=events, console_url=url)
        yield hook.tenant, made
    for table in document.email:
        if document.mail is None:
            raise UsageError("[email] needs a mail server. Add [mail] with a host and a sender.")
        server, options = (
            builder.mail_server(document.mail),
            table.model_dump(exclude={"tenant", "to"}),
        )
        for to in table.to:
            yield table.tenant, Email(server, to, console_url=url, **options)
    for slack in document.slack:
        from handrail.integrations.slack import Slack  # needs an extra

        for name in sorted(set(slack.users.values()) - document.users.keys()):
            hint = suggestion(name, document.users)
            raise UsageError(f"[slack] names the user {name}, who is not in [users].{hint}")
        keys = builder.secret(slack.token), builder.secret(slack.signing_secret)
        users = {member: person(name) for member, name in slack.users.items()}
        options = slack.model_dump(exclude={"tenant", "token", "signing_secret", "users"})
        yield slack.tenant, Slack(*keys, users=users, console_url=url, **options)
