"""Call `workshop.shaping.probing` as a hub's worker would, in a process with its settings."""

import contextlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import django
import psutil

from workshop.shaping.shapes import Target


@contextlib.contextmanager
def prober(hub):
    variables = hub.environ | {"ROLLYARD_DATA": str(hub.data)}
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, _set_up, [variables]) as pool:

        def ask(what, environment, *arguments, variant="", hide=False, **more):
            more["target"] = Target(variant, hide)
            return pool.submit(_call, what, environment, arguments, more).result()

        yield ask


def _set_up(variables):
    os.environ.clear()
    os.environ.update(variables, DJANGO_SETTINGS_MODULE="hub.settings")
    django.setup()


def _call(what, environment, arguments, more):
    from environments.models import Environment
    from workshop.shaping import probing

    release = Environment.objects.get(name=environment.partition("/")[2]).latest
    try:
        return getattr(probing, what)(release, *arguments, **more)
    finally:
        assert not psutil.Process().children(), "The sandbox was left running."


def interrupt(episodes):
    raise InterruptedError(len(episodes))
