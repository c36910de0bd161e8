"""The REST routes that read episodes. Those that play them are in `doors/rest/`."""
