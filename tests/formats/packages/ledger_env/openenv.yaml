name: ledger_env
app: envs.ledger_env.server.app:app
