"""The REST routes of accounts and organisations."""
