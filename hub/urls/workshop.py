from django.urls import URLPattern, URLResolver, path

from workshop import api as routes
from workshop import forms, views
from workshop.drafting import api as drafting
from workshop.growing import api as growing
from workshop.shaping import api as shaping
from workshop.shaping import views as shaping_views

api: list[URLPattern | URLResolver] = [
    path("workshop/drafting", drafting.start),
    path("workshop/growing", growing.start),
    path("workshop/runs", routes.run_list),
    path("workshop/runs/<uuid:id>", routes.run),
    path("workshop/runs/<uuid:id>/rounds", routes.round_list),
    path("workshop/shaping", shaping.start),
    path("workshop/runs/<uuid:id>/publish", shaping.publish),
]

pages: list[URLPattern | URLResolver] = [
    path("workshop/", views.run_list, name="workshop"),
    path("workshop/drafting/", views.begin, {"kind": forms.DraftForm}, name="workshop-drafting"),
    path("workshop/growing/", views.begin, {"kind": forms.GrowthForm}, name="workshop-growing"),
    path("workshop/<uuid:id>/", views.run, name="workshop-run"),
    path("workshop/<uuid:id>/cancel/", views.cancel, name="workshop-cancel"),
    path("workshop/shaping/", shaping_views.start, name="workshop-shaping"),
    path("workshop/<uuid:id>/publish/", shaping_views.publish, name="workshop-publish"),
]
