"""Assemble a task: a policy, a shop's records, a ticket and the calls that resolve it."""

from dataclasses import dataclass
from random import Random

from desk_database import Row
from desk_policy import Policy, draw_policy
from desk_records import Records
from desk_scenarios import DECLINED, GRANTED, SUBTLY_DECLINED, Call, Request, Scene
from desk_tickets import write_ticket

LEVELS = (1, 2, 3, 4)


@dataclass(frozen=True)
class Case:
    policy: Policy
    records: Records
    ticket: Row
    resolution: list[Call]


def generate(level: int, seed: int) -> Case:
    rng = Random(seed)
    records = Records(rng)
    scene = Scene(records, draw_policy(rng), records.customer(), level)
    requests = [plant_request(scene) for _ in range(2 if level == 4 else 1)]
    add_other_orders(scene, requests)
    ticket = records.add(
        "tickets",
        id=records.new_id("T"),
        sender=scene.customer["email"],
        body=write_ticket(scene, requests),
        status="open",
    )
    return Case(scene.policy, records, ticket, [request.resolution for request in requests])


def plant_request(scene: Scene) -> Request:
    rng = scene.records.rng
    declined = DECLINED if scene.level == 1 else DECLINED + SUBTLY_DECLINED
    # An even split, so that neither granting nor declining is a good habit.
    scenario = rng.choice(rng.choice([GRANTED, declined]))
    return scenario(scene)


def add_other_orders(scene: Scene, requests: list[Request]) -> None:
    records = scene.records
    for customer in (scene.customer, records.customer(), records.customer()):
        records.purchase(customer, "delivered", days_ago=records.rng.randint(1, 200))
    if scene.level > 1:
        for request in requests:
            add_lookalikes(scene, request)


def add_lookalikes(scene: Scene, request: Request) -> None:
    """The customer also bought the product in another colour, and a namesake in the same one."""
    records = scene.records
    status, product = request.purchase.order["status"], request.purchase.item["product"]
    namesake = records.customer(scene.customer["name"])
    for buyer, bought in ((scene.customer, records.product(like=product)), (namesake, product)):
        records.purchase(buyer, status, days_ago=records.rng.randint(1, 60), product=bought)
