from django.urls import URLPattern, URLResolver, path

from audits import api as rest
from audits import views

api: list[URLPattern | URLResolver] = [
    path("environments/<owner>/<name>/audit", rest.report),
    path("environments/<owner>/<name>/audit/accept", rest.accept),
    path("environments/<owner>/<name>/audit/withdraw", rest.withdraw),
    path("environments/<owner>/<name>/audits", rest.audit_list),
    path("audits/<uuid:id>", rest.audit),
]

pages: list[URLPattern | URLResolver] = [
    path("envs/<owner>/<name>/audit/", views.tab, name="environment-audit"),
    path("envs/<owner>/<name>/audit/badge.svg", views.badge, name="audit-badge"),
    path("envs/<owner>/<name>/audit/start/", views.start, name="start-audit"),
    path("envs/<owner>/<name>/audit/accept/", views.accept, name="accept-finding"),
    path("envs/<owner>/<name>/audit/withdraw/", views.withdraw, name="withdraw-acceptance"),
    path("audits/<uuid:id>/", views.audit, name="audit"),
    path("audits/<uuid:id>/progress/", views.progress, name="audit-progress"),
    path("audits/<uuid:id>/cancel/", views.cancel, name="cancel-audit"),
]
