"""Wiring: settings, URLs, ASGI, Celery, server commands and joined pages."""
