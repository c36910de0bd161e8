"""What a list takes, where `accounts.paging` divides it."""

from typing import Annotated

from msgspec import Meta, Struct

from accounts.paging import LARGEST_PAGE, USUAL_PAGE

Limit = Annotated[int, Meta(ge=1, description=f"More than {LARGEST_PAGE} is cut.")]


class Paged(Struct):
    limit: Limit = USUAL_PAGE
    cursor: Annotated[str, Meta(description="As `next` gives it.")] = ""
