from django.db import models


class Template(models.Model):
    """A gateway's wish for a warm template, and a worker's answer."""

    class Status(models.TextChoices):
        WANTED = "wanted"
        STARTING = "starting"
        READY = "ready"
        FAILED = "failed"

    key = models.CharField(max_length=32, unique=True)
    spec = models.JSONField()
    status = models.CharField(max_length=16, choices=Status)
    error = models.TextField(blank=True)
    pid = models.PositiveIntegerField(null=True)
    # Tells the process from a later one that was given the same pid.
    pid_started = models.FloatField(null=True)
    changed_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"template {self.key}"
