"""A stateful task: resolve a support ticket, and be judged on the database left behind."""

import json
from collections.abc import Callable
from contextlib import closing
from typing import Annotated

from desk_cases import LEVELS, generate
from desk_database import Database, NotFoundError
from ors import Environment, JSONObject, Server, Split, TextBlock, ToolOutput, tool
from pydantic import BaseModel, Field, StringConstraints

SEEDS = {"train": range(1600), "test": range(1600, 1800)}
MAX_CALLS = 30

PROMPT = """\
You work at the support desk of a homeware shop. Today is {today}.
Read the policy, check the records, resolve this ticket as the policy says, then close it.
The customer cannot answer questions, and changes cannot be undone. You have {calls} tool calls.

Ticket {id}, from {sender}:

{body}"""

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Id = Annotated[Text, StringConstraints(to_upper=True)]


class Task(BaseModel):
    level: int
    seed: int


class Search(BaseModel):
    query: Text = Field(description="All or part of a name or an email address.")


class CustomerId(BaseModel):
    customer_id: Id


class OrderId(BaseModel, coerce_numbers_to_str=True):
    order_id: Id = Field(description="The six-digit order number.")


class ItemRefund(BaseModel):
    item_id: Id
    amount_cents: int = Field(gt=0, le=1_000_000)


class ChargeId(BaseModel):
    charge_id: Id


class NewAddress(OrderId):
    address: Text = Field(description="The house number, street and town.")


class Decline(OrderId):
    rule: Id = Field(description="The rule's code in the policy: R and two digits.")


class SupportDesk(Environment):
    def __init__(self, task_spec: JSONObject, secrets: dict[str, str] | None = None) -> None:
        super().__init__(task_spec)
        task = Task.model_validate(task_spec)
        self.case = generate(task.level, task.seed)
        self.database = Database(self.case.records.tables)
        self.calls = 0
        self.finished = False

    def teardown(self) -> None:
        self.database.close()

    @classmethod
    def list_splits(cls) -> list[Split]:  # type: ignore[override]
        return [Split(name="train", type="train"), Split(name="test", type="test")]

    @classmethod
    def list_tasks(cls, split: str) -> list[JSONObject]:
        return [{"level": seed % len(LEVELS) + 1, "seed": seed} for seed in SEEDS[split]]

    def get_prompt(self) -> list[TextBlock]:
        text = PROMPT.format(today=self.case.records.today, calls=MAX_CALLS, **self.case.ticket)
        return [TextBlock(text=text)]

    @tool
    def read_policy(self) -> ToolOutput:
        """Read the shop's current support policy, with the code of each rule."""
        return self._step(self.case.policy.render)

    @tool
    def find_customers(self, params: Search) -> ToolOutput:
        """Search the customers by name or email address."""
        return self._step(lambda: self.database.find_customers(params.query))

    @tool
    def list_orders(self, params: CustomerId) -> ToolOutput:
        """List a customer's orders, with the products in each."""
        return self._step(lambda: self.database.list_orders(params.customer_id))

    @tool
    def get_order(self, params: OrderId) -> ToolOutput:
        """Show an order with its customer, items, charges, refunds and declined requests."""
        return self._step(lambda: self.database.get_order(params.order_id))

    @tool
    def refund_item(self, params: ItemRefund) -> ToolOutput:
        """Refund an amount for one item of an order."""
        return self._step(lambda: self.database.refund_item(params.item_id, params.amount_cents))

    @tool
    def refund_charge(self, params: ChargeId) -> ToolOutput:
        """Refund the whole of one card charge."""
        return self._step(lambda: self.database.refund_charge(params.charge_id))

    @tool
    def change_address(self, params: NewAddress) -> ToolOutput:
        """Change the address that an order is delivered to."""
        return self._step(lambda: self.database.change_address(params.order_id, params.address))

    @tool
    def cancel_order(self, params: OrderId) -> ToolOutput:
        """Cancel a whole order. Its payment needs no separate refund."""
        return self._step(lambda: self.database.cancel_order(params.order_id))

    @tool
    def decline_request(self, params: Decline) -> ToolOutput:
        """Record that a request about an order is declined, and under which policy rule."""
        return self._step(
            lambda: self.database.decline_request(params.order_id, self._rule(params))
        )

    @tool
    def close_ticket(self) -> ToolOutput:
        """Close the ticket once every request in it is handled. This ends the episode."""
        if self.finished:
            return already_over()
        self.database.close_ticket(self.case.ticket["id"])
        return self._finish("The ticket is closed.", success=self._is_resolved())

    def solution(self) -> list[tuple[str, JSONObject]]:
        return [*self.case.resolution, ("close_ticket", {})]

    def _rule(self, params: Decline) -> str:
        if params.rule not in self.case.policy.codes.values():
            raise NotFoundError(f"The policy has no rule with the code {params.rule!r}.")
        return params.rule

    def _is_resolved(self) -> bool:
        """Compare the database with a fresh one in which only the right changes were made."""
        with closing(Database(self.case.records.tables)) as expected:
            for action, arguments in self.case.resolution:
                getattr(expected, action)(**arguments)
            return self.database.outcome() == expected.outcome()

    def _step(self, action: Callable[[], object]) -> ToolOutput:
        if self.finished:
            return already_over()
        self.calls += 1
        if self.calls == MAX_CALLS:
            return self._finish("That was your last call, and the ticket is open.", success=False)
        try:
            result = action()
        except NotFoundError as error:
            result = str(error)
        text = result if isinstance(result, str) else json.dumps(result)
        return ToolOutput(blocks=[TextBlock(text=text)])

    def _finish(self, message: str, *, success: bool) -> ToolOutput:
        self.finished = True
        return ToolOutput(
            blocks=[TextBlock(text=message)],
            reward=float(success),
            finished=True,
            metadata={"success": success},
        )


def already_over() -> ToolOutput:
    return ToolOutput(blocks=[TextBlock(text="The episode is over.")], finished=True)


if __name__ == "__main__":
    Server([SupportDesk]).run(host="127.0.0.1")
