"""Each scenario plants one request in the records and says what resolves it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from desk_database import Row
from desk_policy import Policy
from desk_records import Purchase, Records

Call = tuple[str, Row]


@dataclass(frozen=True)
class Request:
    topic: str
    purchase: Purchase
    resolution: Call
    details: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    records: Records
    policy: Policy
    customer: Row
    level: int

    def buy(self, status: str, days_ago: int = 0, buyer: Row | None = None) -> Purchase:
        extras = self.records.rng.randint(1, 2) if self.level > 1 else 0
        buyer = buyer or self.customer
        return self.records.purchase(buyer, status, days_ago=days_ago, extras=extras)

    def delivered(self, window: int, *, in_time: bool, final_sale: str = "") -> Purchase:
        # From level 3 the date is so near the limit that the days must be counted.
        margin = self.records.rng.randint(0, 2) if self.level > 2 else window // 2
        bought = self.buy("delivered", window - margin if in_time else window + 1 + margin)
        bought.item["final_sale"] = final_sale or bought.item["final_sale"]
        return bought

    def new_address(self, bought: Purchase) -> str:
        while (address := self.records.address()) == bought.order["address"]:
            pass
        return address

    def decline(self, topic: str, bought: Purchase, rule: str, **details: str) -> Request:
        arguments = {"order_id": bought.order["id"], "rule": self.policy.codes[rule]}
        return Request(topic, bought, ("decline_request", arguments), details)


def refund(bought: Purchase, percent: int = 100) -> Call:
    cents = bought.item["paid_cents"] * percent // 100
    return "refund_item", {"item_id": bought.item["id"], "amount_cents": cents}


def damaged(scene: Scene) -> Request:
    bought = scene.delivered(scene.policy.damage_days, in_time=True)
    return Request("damage", bought, refund(bought))


def damaged_too_late(scene: Scene) -> Request:
    bought = scene.delivered(scene.policy.damage_days, in_time=False, final_sale="no")
    return scene.decline("damage", bought, "damage")


def damaged_and_already_refunded(scene: Scene) -> Request:
    bought = scene.delivered(scene.policy.damage_days, in_time=True, final_sale="no")
    item = bought.item
    scene.records.add(
        "refunds", order_id=item["order_id"], refund_of=item["id"], amount_cents=item["paid_cents"]
    )
    return scene.decline("damage", bought, "once")


def unwanted(scene: Scene) -> Request:
    bought = scene.delivered(scene.policy.return_days, in_time=True, final_sale="no")
    return Request("return", bought, refund(bought, 100 - scene.policy.fee_percent))


def unwanted_too_late(scene: Scene) -> Request:
    bought = scene.delivered(scene.policy.return_days, in_time=False, final_sale="no")
    return scene.decline("return", bought, "return")


def unwanted_final_sale(scene: Scene) -> Request:
    bought = scene.delivered(scene.policy.return_days, in_time=True, final_sale="yes")
    return scene.decline("return", bought, "final_sale")


def charged_twice(scene: Scene) -> Request:
    bought = scene.buy("shipped")
    second = scene.records.charge(bought.order, bought.charge["amount_cents"], hour=10)
    return Request("duplicate", bought, ("refund_charge", {"charge_id": second["id"]}))


def hold_mistaken_for_charge(scene: Scene) -> Request:
    bought = scene.buy("shipped")
    cents = bought.charge["amount_cents"]
    scene.records.charge(bought.order, cents, hour=8, status="released hold")
    return scene.decline("duplicate", bought, "duplicate")


def paid_in_halves(scene: Scene) -> Request:
    bought = scene.buy("shipped")
    bought.charge["amount_cents"] //= 2
    scene.records.charge(bought.order, bought.charge["amount_cents"], hour=10)
    return scene.decline("duplicate", bought, "duplicate")


def moved(scene: Scene) -> Request:
    bought = scene.buy("processing")
    details = {"address": scene.new_address(bought)}
    resolution = ("change_address", {"order_id": bought.order["id"], **details})
    return Request("address", bought, resolution, details)


def moved_after_shipping(scene: Scene) -> Request:
    bought = scene.buy("shipped")
    return scene.decline("address", bought, "address", address=scene.new_address(bought))


def cancelled(scene: Scene) -> Request:
    bought = scene.buy("processing")
    return Request("cancel", bought, ("cancel_order", {"order_id": bought.order["id"]}))


def cancelled_after_shipping(scene: Scene) -> Request:
    return scene.decline("cancel", scene.buy("shipped"), "cancel")


def order_of_a_namesake(scene: Scene) -> Request:
    bought = scene.buy("processing", buyer=scene.records.customer(scene.customer["name"]))
    topic = scene.records.rng.choice(["address", "cancel"])
    return scene.decline(topic, bought, "owner", address=scene.new_address(bought))


Scenario = Callable[[Scene], Request]

GRANTED: list[Scenario] = [damaged, unwanted, charged_twice, moved, cancelled]
DECLINED: list[Scenario] = [
    damaged_too_late,
    unwanted_too_late,
    hold_mistaken_for_charge,
    moved_after_shipping,
    cancelled_after_shipping,
]
SUBTLY_DECLINED: list[Scenario] = [
    damaged_and_already_refunded,
    unwanted_final_sale,
    paid_in_halves,
    order_of_a_namesake,
]
