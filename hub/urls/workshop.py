from django.urls import URLPattern, URLResolver, path

from workshop import api as routes
from workshop import views

api: list[URLPattern | URLResolver] = [
    path("workshop/runs", routes.run_list),
    path("workshop/runs/<uuid:id>", routes.run),
    path("workshop/runs/<uuid:id>/rounds", routes.round_list),
]

pages: list[URLPattern | URLResolver] = [
    path("workshop/", views.run_list, name="workshop"),
    path("workshop/<uuid:id>/", views.run, name="workshop-run"),
    path("workshop/<uuid:id>/cancel/", views.cancel, name="workshop-cancel"),
]
