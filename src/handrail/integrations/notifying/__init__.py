"""What the webhook, Slack and e-mail share: taking news from the outbox to a receiver."""
