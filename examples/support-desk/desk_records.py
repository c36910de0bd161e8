"""Invent a shop's records. Every person, place and address is fictional."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

from desk_database import Row

FIRST_NAMES = ("Alba", "Bram", "Chidi", "Dalia", "Emre", "Fen", "Greta", "Hiro", "Isla", "Joss")
SURNAMES = ("Ashgable", "Brindlewick", "Cobblefern", "Dapplemoor", "Elderquill", "Fennywhistle")
STREETS = ("Acorn Row", "Bellows Lane", "Cinder Walk", "Dovecote Road", "Ember Street")
TOWNS = ("Upper Wimbly", "Port Marrowfat", "Nettlecombe Vale", "Little Puddock", "Quillhaven")
COLOURS = ("amber", "black", "blue", "copper", "green", "grey", "white", "yellow")
GOODS = ("teapot", "desk lamp", "mirror", "vase", "wall clock", "lantern", "planter", "kettle")


@dataclass(frozen=True)
class Purchase:
    """An order, with the item that a ticket may be about and the first charge."""

    order: Row
    item: Row
    charge: Row


class Records:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.today = date(2025, 1, 1) + timedelta(days=rng.randrange(365))
        self.tables: dict[str, list[Row]] = defaultdict(list)
        # Random, so that an id says nothing about a record and is no use in another task.
        self._numbers = rng.sample(range(100_000, 1_000_000), 200)
        self._mailbox_numbers = rng.sample(range(10, 100), 20)
        # Each is used once, so that a product identifies one of a customer's items.
        self._products = [f"{colour} {good}" for colour in COLOURS for good in GOODS]
        rng.shuffle(self._products)

    def add(self, table: str, **row: object) -> Row:
        self.tables[table].append(row)
        return row

    def new_id(self, prefix: str = "") -> str:
        return f"{prefix}{self._numbers.pop()}"

    def mistype(self, order_id: str) -> str:
        """Get one digit wrong, without naming another order."""
        taken = {order["id"] for order in self.tables["orders"]}
        slips = [order_id[:i] + d + order_id[i + 1 :] for i in range(1, 6) for d in "0123456789"]
        return self.rng.choice([slip for slip in slips if slip not in taken])

    def address(self) -> str:
        return f"{self.rng.randint(1, 240)} {self.rng.choice(STREETS)}, {self.rng.choice(TOWNS)}"

    def product(self, like: str = "") -> str:
        """Return an unused product: the same thing as `like` in another colour, if one is left."""
        good = like.partition(" ")[2]
        product = max(self._products, key=lambda product: product.endswith(good))
        self._products.remove(product)
        return product

    def customer(self, name: str = "") -> Row:
        name = name or f"{self.rng.choice(FIRST_NAMES)} {self.rng.choice(SURNAMES)}"
        mailbox = name.lower().replace(" ", self.rng.choice([".", "_", ""]))
        email = f"{mailbox}{self._mailbox_numbers.pop()}@example.com"
        phone = self.rng.choice([None, f"555-01{self.rng.randrange(100):02}"])
        return self.add("customers", id=self.new_id("C"), name=name, email=email, phone=phone)

    def purchase(
        self, customer: Row, status: str, *, days_ago: int = 0, product: str = "", extras: int = 0
    ) -> Purchase:
        """Add a paid order. `days_ago` dates its delivery, if it has been delivered."""
        order = self._order(customer, status, days_ago)
        products = [product or self.product(), *(self.product() for _ in range(extras))]
        items = [self._item(order, product) for product in products]
        charge = self.charge(order, sum(item["paid_cents"] for item in items), hour=9)
        return Purchase(order, items[0], charge)

    def charge(self, order: Row, cents: int, *, hour: int, status: str = "settled") -> Row:
        return self.add(
            "charges",
            id=self.new_id("CH"),
            order_id=order["id"],
            amount_cents=cents,
            charged_at=f"{order['placed_on']} {hour:02}:{self.rng.randrange(60):02}",
            status=status,
        )

    def _order(self, customer: Row, status: str, days_ago: int) -> Row:
        delivered = status == "delivered"
        age = self.rng.randint(1, 5) + (days_ago if delivered else 0)
        return self.add(
            "orders",
            id=self.new_id(),
            customer_id=customer["id"],
            status=status,
            placed_on=str(self.today - timedelta(days=age)),
            delivered_on=str(self.today - timedelta(days=days_ago)) if delivered else None,
            address=self.address(),
        )

    def _item(self, order: Row, product: str) -> Row:
        return self.add(
            "items",
            id=self.new_id("IT"),
            order_id=order["id"],
            product=product,
            # Steps of 20 cents make every restocking fee a whole number of cents.
            paid_cents=self.rng.randrange(1200, 16000, 20),
            final_sale=self.rng.choice(["no", "no", "yes"]),
        )
