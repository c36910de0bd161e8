"""Write the customer's message. It reads the same whether or not a request will be granted."""

import re
from random import Random

from desk_scenarios import Request, Scene

ASKS = {
    "damage": (
        "The {product} from {order} came out of the box cracked. Please refund it.",
        "I unpacked {order} and the {product} was already broken. I would like my money back.",
        "Your courier must have dropped {order}, because the {product} is smashed. Refund please.",
    ),
    "return": (
        "Nothing is wrong with the {product} from {order}, but I don't like it. Can you refund it?",
        "I changed my mind about the {product} in {order} and would like to return it.",
        "The {product} from {order} is fine, just too big for the shelf. Please take it back.",
    ),
    "duplicate": (
        "My bank shows two payments for {order}, with the {product}. Please refund one.",
        "You seem to have charged me twice for {order} (the one with the {product}).",
    ),
    "address": (
        "I am moving. Please send {order}, with the {product}, to {address} instead.",
        "I gave the wrong address for {order} (the one with the {product}). It is {address}.",
    ),
    "cancel": (
        "Please cancel all of {order}, the one with the {product}.",
        "I placed {order} (with the {product}) by mistake. Could you cancel the whole thing?",
    ),
}

# Customers say these whether or not they are true.
REFUND_CLAIMS = ("It only arrived last week.", "I paid ${price} for it.", "It was not on sale.")
SHIPPING_CLAIMS = ("It hasn't shipped yet.", "I only ordered it yesterday.", "It may have left.")
CLAIMS = {
    "damage": REFUND_CLAIMS,
    "return": REFUND_CLAIMS,
    "duplicate": ("Both payments were ${price}.", "My bank says the mistake is yours."),
    "address": SHIPPING_CLAIMS,
    "cancel": SHIPPING_CLAIMS,
}
GREETINGS = ("Hello,", "Hi there,", "Dear support,", "Good morning,")
FAREWELLS = ("Thanks,", "Regards,", "Please be quick about it.", "Many thanks in advance,")


def write_ticket(scene: Scene, requests: list[Request]) -> str:
    rng = scene.records.rng
    paragraphs = [paragraph(scene, request) for request in requests]
    signature = f"{rng.choice(FAREWELLS)}\n{scene.customer['name']}"
    return "\n\n".join([rng.choice(GREETINGS), *paragraphs, signature])


def paragraph(scene: Scene, request: Request) -> str:
    rng = scene.records.rng
    item = request.purchase.item
    template = rng.choice(ASKS[request.topic])
    if scene.level > 1:
        template += " " + rng.choice(CLAIMS[request.topic])
    if scene.level > 2:
        template = with_typos(template, rng)
    return template.format(
        order=order_reference(scene, request),
        product=item["product"],
        price=item["paid_cents"] // 100 + rng.randint(1, 15),
        **request.details,
    )


def order_reference(scene: Scene, request: Request) -> str:
    order = request.purchase.order
    exact = f"order {order['id']}"
    # Someone else's order could not be found without its number.
    if scene.level < 3 or order["customer_id"] != scene.customer["id"]:
        return exact
    mistyped = f"order {scene.records.mistype(order['id'])}"
    return scene.records.rng.choice([exact, mistyped, "my order", "my order"])


def with_typos(template: str, rng: Random) -> str:
    """Swap two letters in some long words, leaving the placeholders alone."""

    def slip(match: re.Match[str]) -> str:
        word = match.group()
        if rng.random() > 0.25:
            return word
        i = rng.randrange(2, len(word) - 2)
        return word[:i] + word[i + 1] + word[i] + word[i + 2 :]

    return re.sub(r"(?<!\{)\b[a-z]{6,}\b", slip, template)
