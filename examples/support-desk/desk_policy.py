"""The shop's written policy. Its figures and rule codes differ from task to task."""

from dataclasses import dataclass
from random import Random

PREAMBLE = """\
Identify the customer by the address that the ticket came from, since names are not unique.
Where a ticket and our records disagree, go by the records. If the order number is missing or
does not exist, find the order by the product. Carry out each request that the rules allow. For
each one that they do not, record a decline on the order, citing the rule that stands in the way.
Change nothing else."""

RULES = {
    "owner": "Only the customer who placed an order may make requests about it.",
    "damage": (
        "A damaged item is refunded at the full price paid, if it is reported no more than "
        "{damage_days} days after delivery."
    ),
    "return": (
        "An unwanted item is refunded at the price paid less a {fee_percent}% restocking fee, if "
        "the customer asks no more than {return_days} days after delivery. Refund it at once, "
        "without waiting for the parcel."
    ),
    "final_sale": "A final-sale item cannot be refunded, unless it is damaged.",
    "once": "An item that has been refunded cannot be refunded again.",
    "duplicate": (
        "If an order's settled charges add up to more than its total, the latest is refunded. "
        "Otherwise no charge is. A released hold took no money."
    ),
    "address": "An order's delivery address can be changed only while it is processing.",
    "cancel": "An order can be cancelled only while it is processing. That also reverses payment.",
}


@dataclass(frozen=True)
class Policy:
    damage_days: int
    return_days: int
    fee_percent: int
    codes: dict[str, str]

    def render(self) -> str:
        rules = (f"{self.codes[key]}. {text.format(**vars(self))}" for key, text in RULES.items())
        return "\n\n".join([PREAMBLE, *sorted(rules)])


def draw_policy(rng: Random) -> Policy:
    codes = [f"R{number}" for number in rng.sample(range(10, 100), len(RULES))]
    return Policy(
        damage_days=rng.choice([45, 60, 90]),
        return_days=rng.choice([14, 21, 30]),
        fee_percent=rng.choice([5, 10, 15, 20]),
        codes=dict(zip(RULES, codes, strict=True)),
    )
