import pytest
from django.core.exceptions import ValidationError

from accounts import tokens
from accounts.models import Token, User
from accounts.names import RESERVED
from hub.urls import urlpatterns

pytestmark = pytest.mark.django_db


def test_only_a_hash_of_a_token_is_stored():
    user = User.objects.create_user("someone")
    key = tokens.issue(user, "Laptop")
    assert key[9:] not in str(list(Token.objects.values_list()))
    assert (tokens.holder(key), tokens.holder(key[:-1])) == (user, None)


def test_a_deactivated_users_tokens_stop_working():
    key = tokens.issue(User.objects.create_user("someone", is_active=False), "Laptop")
    assert tokens.holder(key) is None


@pytest.mark.parametrize("name", ["envs", "api", "Upper", "a/b", "a--b", "-a", "x" * 65])
def test_an_owner_cannot_take_a_reserved_or_odd_name(name):
    with pytest.raises(ValidationError):
        User.objects.create_user(name)


def test_every_page_is_under_a_reserved_first_segment():
    first = {str(pattern.pattern).partition("/")[0] for pattern in urlpatterns}
    assert first - {""} <= RESERVED
