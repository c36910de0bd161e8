from nemo_gym.base_resources_server import BaseResourcesServerConfig, BaseVerifyRequest
from nemo_gym.config_types import ModelServerRef
from pydantic import BaseModel


class Config(BaseResourcesServerConfig):
    shelf_fpath: str
    judge: ModelServerRef | None = None


class Take(BaseModel):
    item: str


class Basket(BaseVerifyRequest):
    wanted: str
