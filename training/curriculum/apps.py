from django.apps import AppConfig


class CurriculumConfig(AppConfig):
    name = "training.curriculum"
