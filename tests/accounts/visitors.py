"""What a person does in a browser to get in."""

from django.contrib import auth

PASSWORD = "seven quiet lanterns"


def log_in(client, name, password=PASSWORD, **options):
    return client.post("/accounts/login/", {"username": name, "password": password}, **options)


def sign_up(client, name="newcomer", password=PASSWORD):
    form = {"username": name, "password1": password, "password2": password}
    return client.post("/accounts/signup/", form)


def name_of(client):
    """Who is logged in, or an empty string."""
    return auth.get_user(client).username


def log_of(owner):
    return [str(event) for event in owner.events.order_by("id")]
