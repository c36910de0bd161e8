"""Stored episodes as pages, the API and exports give them."""
