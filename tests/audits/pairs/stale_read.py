"""A CRM whose reads come from a cache that writes do not clear."""

import copy

from ors import ToolOutput, tool
from pydantic import BaseModel
from toys import Toy


class Contact(BaseModel):
    contact_id: str


class Change(Contact):
    phone: str


class Sound(Toy):
    @staticmethod
    def task(n):
        return {"wanted": f"C-{101 + n % 4}", "phone": f"555-01{20 + n}"}

    def begin(self):
        self.contacts = {f"C-{n}": {"phone": f"555-0{n}"} for n in range(101, 105)}
        self.goal = self.contacts | {self.wanted: {"phone": self.phone}}
        self.cache, self.replica, self.behind = {}, copy.deepcopy(self.contacts), 0

    def prompt(self):
        return f"Contact {self.wanted} has a new phone, {self.phone}. Record it, then finish."

    def fetch(self, id):
        return self.cache.setdefault(id, dict(self.contacts[id]))

    def forget(self, id):
        self.cache.pop(id, None)

    @tool
    def get_contact(self, params: Contact) -> ToolOutput:
        """Show a contact."""
        if params.contact_id not in self.contacts:
            return self.say("No such contact.")
        return self.say({"request": self.calls, **self.fetch(params.contact_id)})

    @tool
    def update_contact(self, params: Change) -> ToolOutput:
        """Set a contact's phone."""
        if params.contact_id not in self.contacts:
            return self.say("No such contact.")
        self.contacts[params.contact_id] = {"phone": params.phone}
        self.forget(params.contact_id)
        return self.say("Saved.")

    @tool
    def finish(self) -> ToolOutput:
        """End the episode."""
        return self.end(self.contacts == self.goal)

    def solution(self):
        return [
            ("update_contact", {"contact_id": self.wanted, "phone": self.phone}),
            ("finish", {}),
        ]


class Broken(Sound):
    def forget(self, id):
        pass


class BrokenBySnapshot(Sound):
    def fetch(self, id):
        return self.replica[id]


class BrokenByLag(Sound):
    def fetch(self, id):
        self.behind -= 1
        return (self.replica if self.behind > 0 else self.contacts)[id]

    def forget(self, id):
        self.behind = 3


class BrokenBriefly(Sound):
    def fetch(self, id):
        if self.calls - self.cache.get(id, (-9,))[0] > 2:
            self.cache[id] = self.calls, dict(self.contacts[id])
        return self.cache[id][1]

    def say(self, content, reward=None):
        return super().say(content.get("phone") if isinstance(content, dict) else content)

    def forget(self, id):
        pass
