from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from environments.views import catalogue
from hub.home import guides


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    shown = catalogue.listing(request)
    if not shown["is_narrowed"] and shown["page"].number == 1:
        every = guides.for_visitor(request.user)
        left = [guide for guide in every if not guide.is_finished]
        # catalogue.js keeps the visitor's own choice in the cookie.
        state = request.COOKIES.get("first_steps", "open" if left == every else "closed")
        shown |= {"guides": left, "guides_are_open": state == "open"}
    return render(request, "home/home.html", shown)
