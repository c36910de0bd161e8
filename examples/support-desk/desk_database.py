"""The shop's database. Writes do not enforce the policy: applying it is the agent's job."""

import re
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

Row = dict[str, Any]

SCHEMA = """
CREATE TABLE customers (id TEXT PRIMARY KEY, name, email, phone);
CREATE TABLE orders (id TEXT PRIMARY KEY, customer_id, status, placed_on, delivered_on, address);
CREATE TABLE items (id TEXT PRIMARY KEY, order_id, product, paid_cents, final_sale);
CREATE TABLE charges (id TEXT PRIMARY KEY, order_id, amount_cents, charged_at, status);
CREATE TABLE refunds (order_id, refund_of, amount_cents);
CREATE TABLE declines (order_id, rule, UNIQUE (order_id, rule));
CREATE TABLE tickets (id TEXT PRIMARY KEY, sender, body, status);
"""

# What an outcome is made of. A ticket's status is left out: closing one resolves nothing.
OUTCOME = {
    "customers": "SELECT * FROM customers",
    "orders": "SELECT id, customer_id, status, placed_on, delivered_on, plain(address) FROM orders",
    "items": "SELECT * FROM items",
    "charges": "SELECT * FROM charges",
    "refunds": "SELECT order_id, refund_of, sum(amount_cents) FROM refunds GROUP BY 1, 2",
    "declines": "SELECT * FROM declines",
}


class NotFoundError(Exception):
    """The agent named a record that does not exist."""


def plain(text: str) -> str:
    """Drop case, spacing and punctuation, which do not change where a parcel goes."""
    return " ".join(re.findall(r"\w+", text.casefold()))


class Database:
    def __init__(self, tables: Mapping[str, Sequence[Row]]) -> None:
        # A host may run the constructor and the tools on different threads, one at a time.
        self.connection = sqlite3.connect(":memory:", check_same_thread=False)
        self.connection.row_factory = sqlite3.Row
        self.connection.create_function("plain", 1, plain)
        self.connection.executescript(SCHEMA)
        for table, rows in tables.items():
            for row in rows:
                marks = ", ".join("?" * len(row))
                self._run(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())

    def close(self) -> None:
        self.connection.close()

    def outcome(self) -> dict[str, Counter[tuple[Any, ...]]]:
        execute = self.connection.execute
        return {table: Counter(map(tuple, execute(query))) for table, query in OUTCOME.items()}

    def find_customers(self, query: str) -> list[Row]:
        sql = "SELECT * FROM customers WHERE instr(lower(name || ' ' || email), ?) ORDER BY id"
        return self._run(sql, query.lower())

    def list_orders(self, customer_id: str) -> list[Row]:
        self._get("customers", customer_id)
        sql = """
            SELECT orders.id, status, placed_on, group_concat(product, ', ') AS products
            FROM orders JOIN items ON order_id = orders.id
            WHERE customer_id = ? GROUP BY orders.id ORDER BY orders.id
        """
        return self._run(sql, customer_id)

    def get_order(self, order_id: str) -> Row:
        order = self._get("orders", order_id)
        order["customer"] = self._get("customers", order.pop("customer_id"))
        for table in ("items", "charges", "refunds", "declines"):
            rows = self._run(f"SELECT * FROM {table} WHERE order_id = ? ORDER BY 1, 2", order_id)
            order[table] = [{k: v for k, v in row.items() if k != "order_id"} for row in rows]
        order["total_cents"] = sum(item["paid_cents"] for item in order["items"])
        return order

    def refund_item(self, item_id: str, amount_cents: int) -> Row:
        return self._refund(self._get("items", item_id), amount_cents)

    def refund_charge(self, charge_id: str) -> Row:
        charge = self._get("charges", charge_id)
        return self._refund(charge, charge["amount_cents"])

    def change_address(self, order_id: str, address: str) -> Row:
        self._run("UPDATE orders SET address = ? WHERE id = ?", address, order_id)
        return self._get("orders", order_id)

    def cancel_order(self, order_id: str) -> Row:
        self._run("UPDATE orders SET status = 'cancelled' WHERE id = ?", order_id)
        return self._get("orders", order_id)

    def decline_request(self, order_id: str, rule: str) -> Row:
        self._get("orders", order_id)
        self._run("INSERT OR IGNORE INTO declines VALUES (?, ?)", order_id, rule)
        return {"order_id": order_id, "declined_under": rule}

    def close_ticket(self, ticket_id: str) -> None:
        self._run("UPDATE tickets SET status = 'closed' WHERE id = ?", ticket_id)

    def _refund(self, source: Row, cents: int) -> Row:
        self._run("INSERT INTO refunds VALUES (?, ?, ?)", source["order_id"], source["id"], cents)
        return {"order_id": source["order_id"], "refund_of": source["id"], "amount_cents": cents}

    def _get(self, table: str, record_id: str) -> Row:
        rows = self._run(f"SELECT * FROM {table} WHERE id = ?", record_id)
        if not rows:
            raise NotFoundError(f"There is no {table.removesuffix('s')} with the id {record_id!r}.")
        return rows[0]

    def _run(self, sql: str, *values: object) -> list[Row]:
        return [dict(row) for row in self.connection.execute(sql, values)]
