from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "training.runs"
    label = "training"
