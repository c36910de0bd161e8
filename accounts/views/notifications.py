from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accounts import notifications, owners
from accounts.api.notifications import NewWebhook
from accounts.models import Delivery, User
from accounts.parsing import parse
from accounts.views import frame
from accounts.webhooks import delivering, registry
from rollyard import HubError

NOTIFICATIONS_A_PAGE, DELIVERIES_SHOWN = 50, 10


@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def notification_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        notifications.mark_read(request.user)
        return redirect("notifications")
    pages = Paginator(notifications.listed(request.user), NOTIFICATIONS_A_PAGE)
    shown = {"page": pages.get_page(request.GET.get("page"))}
    return render(request, "accounts/notifications.html", shown)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
def webhook_list(request: HttpRequest, owner: str) -> HttpResponse:
    user, found = cast(User, request.user), owners.find(request.user, owner)
    newest = Prefetch("deliveries", Delivery.objects.all()[:DELIVERIES_SHOWN], "newest")
    webhooks, secret, problem = registry.listed(user, found).prefetch_related(newest), "", None
    if request.method == "POST":
        try:
            _, secret = registry.add(user, found, **parse(NewWebhook, request.POST))
        except HubError as error:
            problem = frame.mendable(error)
    shown = frame.context(request, found) | {
        "webhooks": webhooks,
        "secret": secret,
        "problem": problem,
        "typed": request.POST.get("url", "") if problem else "",
    }
    status = problem.status if problem else 200
    return render(request, "accounts/webhooks.html", shown, status=status)


@require_POST
@login_required
def send_test(request: HttpRequest, owner: str, id: int) -> HttpResponse:
    sent = delivering.send_test(registry.find(request.user, owners.find(request.user, owner), id))
    if sent.delivered_at:
        messages.success(request, f"The test was delivered. {sent.answer}")
    else:
        messages.error(request, f"The test was not delivered. {sent.answer}")
    return redirect("webhooks", owner)


@require_POST
@login_required
def remove_webhook(request: HttpRequest, owner: str, id: int) -> HttpResponse:
    registry.remove(cast(User, request.user), owners.find(request.user, owner), id)
    return redirect("webhooks", owner)
