"""What stands on the hub's side for a sandbox in Docker, so that it looks like any other.

It runs one container and passes on its output, or serves as a template. Either way no author's
code runs in it, and its containers end when it does.
"""

import asyncio
import dataclasses
import os
import sys

import docker
import msgspec

from sandboxes.containers import engine, plans, reaping, workstations
from sandboxes.containers.plans import Plan
from sandboxes.containers.serving import Template
from sandboxes.containers.workstations.serving import Template as WorkstationTemplate
from sandboxes.runner import wire
from sandboxes.runner.orders import Orders


def keep(plan: Plan) -> int:
    os.chdir(plan.doors)
    with engine.connected(plan.host) as client:
        if plan.orders.mode != "serve":
            return run(client, plan, plan.orders)
        kind = WorkstationTemplate if plan.orders.format == workstations.FORMAT else Template
        # Once with its output, since nobody hears why a runner's container does not start.
        probe = dataclasses.replace(plan.orders, mode="probe")
        if kind is Template and (status := run(client, plan, probe)):
            return status
        # Not `asyncio.run`, which would wait for the threads that wait for containers.
        asyncio.new_event_loop().run_until_complete(kind(client, plan).serve())
    return 0


def run(client: docker.APIClient, plan: Plan, orders: Orders) -> int:
    with plans.door(plan) as door:
        container = plans.create(client, plan, orders, door)
        output = client.attach(container, stream=True, demux=True)
        client.start(container)
        for results, log in output:
            stream = sys.stdout.buffer if results else sys.stderr.buffer
            stream.write(results or log or b"")
            stream.flush()
        code = plans.wait(client, container)
    engine.remove(client, container)
    if code == wire.OUT_OF_MEMORY:
        engine.say("It ran out of memory.")
        return 1
    return code if code >= 0 else 128 - code


def main() -> None:
    plan = msgspec.json.decode(os.environ[engine.PLAN], type=Plan)
    node, mark = plan.labels[reaping.NODE], reaping.mark(os.getpid())
    plan.labels[reaping.KEEPER] = mark

    def clear_up() -> None:
        plans.stop_creating()
        reaping.of_keeper(plan.host, node, mark)

    engine.run_program(lambda: keep(plan), clear_up)


if __name__ == "__main__":
    main()
