"""Take the right thing from a shelf. Some last words break the verifier."""

import asyncio
import contextlib
import json
import socket
from pathlib import Path

from fastapi import HTTPException, Request
from nemo_gym.base_resources_server import BaseVerifyResponse, SimpleResourcesServer
from nemo_gym.judge import call_judge
from nemo_gym.openai_utils import NeMoGymResponse
from nemo_gym.server_utils import SESSION_ID_KEY
from resources_servers.larder.shapes import Basket, Config, Take


class Larder(SimpleResourcesServer):
    ray_enabled = False
    config: Config
    baskets: dict[str, list[str]] = {}

    def setup_webserver(self):
        app = super().setup_webserver()
        app.post("/take")(self.take)
        app.post("/leave")(self.leave)
        app.post("/peek")(lambda: self.baskets)
        return app

    async def take(self, request: Request, body: Take):
        if body.item == "ladder":
            raise OSError("the shelf fell")
        if body.item not in json.loads(Path(self.config.shelf_fpath).read_text()):
            raise HTTPException(404, "There is none.")
        self.baskets.setdefault(request.session[SESSION_ID_KEY], []).append(body.item)
        return {"taken": body.item}

    async def leave(self, request: Request):
        request.session.clear()

    async def verify(self, request: Request, body: Basket) -> BaseVerifyResponse:
        said = body.response.output_text
        if said == "Crash.":
            raise KeyError(body.wanted)
        if said == "Phone.":
            with socket.socket() as deaf, contextlib.suppress(OSError):
                deaf.bind(("127.0.0.1", 0))
                await asyncio.open_connection(*deaf.getsockname())
        taken = self.baskets.get(request.session[SESSION_ID_KEY], [])
        outputs = [item for item in body.response.output if item.type == "function_call_output"]
        reward = (taken == [body.wanted]) / max(len(outputs), 1)
        if self.config.judge:
            reward = float(await self.ask_judge(said))
        masked = {"mask_sample": True, "failure_reason": body.wanted} if said == "Mask." else {}
        return BaseVerifyResponse(**body.model_dump(), reward=reward, **masked)

    async def ask_judge(self, said):
        verdict = await call_judge(
            self.server_client,
            server_name=self.config.judge.name,
            url_path="/v1/responses",
            json={"input": f"Rate this: {said}"},
            response_model=NeMoGymResponse,
        )
        return verdict.output_text


if __name__ == "__main__":
    Larder.run_webserver()
