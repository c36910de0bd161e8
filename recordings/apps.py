from django.apps import AppConfig


class RecordingsConfig(AppConfig):
    name = "recordings"

    def ready(self) -> None:
        from inference import checking
        from recordings import lifecycle, retention  # noqa: F401 - it receives signals

        checking.tokenizer_needed.connect(lifecycle.tokenizer_of)
