from django.urls import URLPattern, URLResolver, path

from training.curriculum import api as routes
from training.curriculum.pages import views

api: list[URLPattern | URLResolver] = [
    path("curricula", routes.curriculum_list),
    path("curricula/<uuid:id>", routes.curriculum),
    path("curricula/<uuid:id>/batches", routes.batch_list),
    path("curricula/<uuid:id>/batches/<int:step>", routes.batch),
    path("curricula/<uuid:id>/results", routes.report),
    path("curricula/<uuid:id>/environments", routes.environment_list),
    path("curricula/<uuid:id>/blocked", routes.block_list),
    path("curricula/<uuid:id>/screenings", routes.screening_list),
]

pages: list[URLPattern | URLResolver] = [
    path("curricula/", views.curriculum_list, name="curricula"),
    path("curricula/<uuid:id>/", views.overview, name="curriculum"),
    path("curricula/<uuid:id>/batches/", views.batch, name="curriculum-batch"),
    path("curricula/<uuid:id>/groups/", views.groups, name="curriculum-groups"),
    path("curricula/<uuid:id>/left-out/", views.left_out, name="curriculum-left-out"),
]
