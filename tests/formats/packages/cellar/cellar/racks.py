import verifiers.v1 as vf


class Visits(vf.State):
    racks: list[str] = []


class Racks(vf.Toolset[vf.ToolsetConfig, Visits]):
    async def setup_task(self, task):
        self.bottles = task.bottles

    @vf.tool
    def count(self, rack: str) -> int:
        """Count the bottles on a rack: left or right."""
        self.state.racks.append(rack)
        return {"left": self.bottles - 11, "right": 11}[rack]


if __name__ == "__main__":
    Racks.run()
