"""`rollyard logout`."""

import json

import click

from rollyard import _credentials, _terminal


@click.command()
@_terminal.json_option
def logout(as_json: bool) -> None:
    """Forget the saved login."""
    url = _credentials.saved().url
    _credentials.forget()
    if as_json:
        click.echo(json.dumps({"url": url or None}))
    elif url:
        click.echo(f"Logged out. The token works until you revoke it at {url}/accounts/tokens/.")
    else:
        click.echo("No login was saved.")
