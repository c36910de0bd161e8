from openenv.core.env_server import Action, Observation
from pydantic import field_validator


class Turn(Action):
    """Turn the dial."""

    to: int

    @field_validator("to")
    @classmethod
    def must_be_on_the_dial(cls, to):
        if to < 0:
            raise ValueError("the dial starts at 0")
        return to


class Reading(Observation):
    says: str
    correct_answer: str = ""
