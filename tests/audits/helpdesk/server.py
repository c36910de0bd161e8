import time

from ors import Environment, Server, TextBlock, ToolOutput, tool
from pydantic import BaseModel

PAUSE = 0.4


class Queue(BaseModel):
    queue: str


class Sound(Environment):
    @classmethod
    def list_splits(cls):
        return ["train"]

    @classmethod
    def list_tasks(cls, split):
        return [{"ticket": cls.ticket(n), "answer": f"Q{n % 5}"} for n in range(24)]

    @staticmethod
    def ticket(n):
        order, email = 400 + n, f"buyer{n}@example.com"
        if n % 3:
            return {"email": email, "text": f"Order {order} has not arrived."}
        return {"email": None, "text": f"ordr {order} hasnt arrived!!"}

    def get_prompt(self):
        return [TextBlock(text=f"Route this ticket: {self.task_spec['ticket']['text']}")]

    def backend(self):
        return "Five queues are open."

    @tool
    def list_queues(self) -> ToolOutput:
        """Show the queues."""
        return ToolOutput(blocks=[TextBlock(text=self.backend())])

    @tool
    def route(self, params: Queue) -> ToolOutput:
        """Send the ticket to a queue."""
        reward = float(params.queue == self.task_spec["answer"])
        return ToolOutput(blocks=[TextBlock(text="Routed.")], reward=reward, finished=True)


class Tidy(Sound):
    @staticmethod
    def ticket(n):
        return {"email": f"buyer{n}@example.com", "text": f"Order {400 + n} has not arrived."}


class Throttled(Sound):
    asked_at = -PAUSE

    def backend(self):
        if time.monotonic() - self.asked_at < PAUSE:
            raise ConnectionError("The backend dropped the connection.")
        self.asked_at = time.monotonic()
        return super().backend()


if __name__ == "__main__":
    Server([Sound, Tidy, Throttled]).run(host="127.0.0.1")
