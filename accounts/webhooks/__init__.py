"""An owner's webhooks: `registry` keeps them, `delivering` queues and retries, `sending` posts."""
