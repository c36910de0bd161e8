import re

from django.core.paginator import Paginator
from django.template.loader import render_to_string


def test_a_second_list_turns_its_own_pages_and_keeps_the_rest_of_the_address(rf):
    page, request = Paginator(range(30), 10).page(2), rf.get("/?page=7&suites=2")

    def links(**more):
        shown = render_to_string("parts/numbered_pager.html", {"page": page, **more}, request)
        return re.findall(r'href="(.*?)"', shown.replace("&amp;", "&"))

    assert links() == ["?page=1&suites=2", "?page=3&suites=2"]
    assert links(paged="suites") == ["?page=7&suites=1", "?page=7&suites=3"]
