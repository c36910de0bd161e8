from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "training.runs"
    label = "training"

    def ready(self) -> None:
        from training.runs import clearing, judges  # noqa: F401 - they receive signals
        from training.runs.queue import ending  # noqa: F401 - it receives signals
