"""Add up a ledger's pages, with MCP tools and tasks of its own."""

from envs.ledger_env.books import BOOKS
from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from openenv.core.env_server import Observation, State, create_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation


class Ledger(MCPEnvironment):
    def __init__(self):
        tools = FastMCP("ledger")
        tools.tool(self.read)
        tools.tool(self.report)
        super().__init__(tools)
        self.score = None

        @self.tool(mode="simulation")
        def share(people: int):
            return sum(self.pages) // people // 1000

        self._mode = "simulation"

    def read(self, page: int) -> int:
        """Read a page."""
        if page not in range(len(self.pages)):
            raise ToolError("There is no such page.")
        return self.pages[page]

    def report(self, total: int) -> str:
        self.score = float(sum(self.pages) / total == 1)
        return "Filed."

    def list_splits(self):
        return list(BOOKS)

    def num_tasks(self, split):
        return len(BOOKS[split])

    def get_task(self, split, index):
        return {"total": sum(BOOKS[split][index])}

    def reset(self, split, index, **more):
        self.pages = BOOKS[split][index]
        return Observation(metadata={"question": "Add up both pages.", "total": sum(self.pages)})

    async def step_async(self, action):
        observation = await super().step_async(action)
        observation.reward, observation.done = self.score, self.score is not None
        observation.metadata["total"] = sum(self.pages)
        return observation

    def _step_impl(self, action, **more):
        raise NotImplementedError

    @property
    def state(self):
        return State()


app = create_app(Ledger, CallToolAction, CallToolObservation, env_name="ledger")
