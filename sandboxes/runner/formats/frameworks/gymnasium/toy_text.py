"""Guides to the library's own environments. Each shows the observation in words, and no more."""

from typing import Any

from .guides import Guide

_PLACES = "Rows count from 0 at the top, and columns from 0 at the left."


class FrozenLake(Guide):
    named_actions = ("left", "down", "right", "up")

    def rules(self) -> str:
        lake = "\n".join(" ".join(cell.decode() for cell in row) for row in self.core.desc)
        return (
            "Cross a frozen lake from S to the goal G. F is safe ice, and a hole H ends the "
            f"episode. A move off the edge leaves you where you are. {_slipping(self.core)}"
            f"{_PLACES}\n\n{lake}"
        )

    def show(self, observation: Any) -> str:
        row, column = divmod(observation, self.core.ncol)
        return f"You are at row {row}, column {column}, on {self.core.desc[row, column].decode()}."

    def success(self, terminated: bool, reward: float, total: float) -> bool:
        return bool(self.core.desc.flat[self.core.s] == b"G")


class CliffWalking(Guide):
    named_actions = ("up", "right", "down", "left")

    def rules(self) -> str:
        rows, columns = self.core.shape
        field = [" ".join("." * columns)] * (rows - 1) + [" ".join(f"S{'C' * (columns - 2)}G")]
        return (
            "Walk from S to the goal G. Each move costs 1. A step onto the cliff C costs 100, and "
            "puts you back on S. A move off the edge leaves you where you are. "
            f"{_slipping(self.core)}{_PLACES}\n\n" + "\n".join(field)
        )

    def show(self, observation: Any) -> str:
        return "You are at row {}, column {}.".format(*divmod(observation, self.core.shape[1]))

    def success(self, terminated: bool, reward: float, total: float) -> bool:
        return terminated


class Taxi(Guide):
    named_actions = ("south", "north", "east", "west", "pickup", "dropoff")

    def rules(self) -> str:
        town = "\n".join(b"".join(row).decode() for row in self.core.desc)
        fickle = "The passenger may change their destination once. " * self.core.fickle_passenger
        return (
            "Drive a taxi to the passenger, pick them up, and drop them off at their destination. "
            "That earns 20 and ends the episode. A pickup or a dropoff that is not possible costs "
            "10, and any other step costs 1. You can drive through `:`, but not through `|`. "
            f"North is up. {_slipping(self.core)}{fickle}{_PLACES}\n\n{town}"
        )

    def show(self, observation: Any) -> str:
        row, column, passenger, destination = self.core.decode(observation)
        stops = [
            f"at {letter} (row {place[0]}, column {place[1]})"
            for letter, place in zip("RGYB", self.core.locs, strict=True)
        ]
        where = [*stops, "in the taxi"][passenger]
        return (
            f"The taxi is at row {row}, column {column}. The passenger is {where}. "
            f"The destination is {stops[destination]}."
        )

    def success(self, terminated: bool, reward: float, total: float) -> bool:
        return terminated


class Blackjack(Guide):
    named_actions = ("stick", "hit")

    def rules(self) -> str:
        natural = ""
        if self.core.sab:
            natural = " Sticking on a two-card 21 wins, unless the dealer has one too."
        elif self.core.natural:
            natural = " A win with a two-card 21 earns 1.5."
        return (
            "Play one hand of blackjack, from an endless deck. Face cards count 10. An ace counts "
            "11 where that keeps you within 21, and otherwise 1. `hit` takes a card, and over 21 "
            "you lose. After `stick` the dealer, who has one card hidden, draws to 17 or more. "
            "You win if the dealer goes over 21 or has less than you. "
            f"A win earns 1, a draw 0 and a loss -1.{natural}"
        )

    def show(self, observation: Any) -> str:
        hand, dealer, has_ace = observation
        return (
            f"Your cards add up to {hand}, with {'an' if has_ace else 'no'} ace that counts 11. "
            f"The dealer shows {'an ace' if dealer == 1 else dealer}."
        )

    def success(self, terminated: bool, reward: float, total: float) -> bool:
        return reward > 0


class CartPole(Guide):
    named_actions = ("left", "right")

    def rules(self) -> str:
        core = self.core
        return (
            "Keep a pole upright on a cart for as long as you can. Each step pushes the cart left "
            f"or right for {core.tau} s. The episode ends when the pole leans by more than "
            f"{core.theta_threshold_radians:.4f} rad, or the cart is more than {core.x_threshold} "
            "m from the centre. Positive numbers mean to the right."
        )

    def show(self, observation: Any) -> str:
        text = "Cart: at {:.4f} m, moving {:.4f} m/s. Pole: at {:.4f} rad, turning {:.4f} rad/s."
        return text.format(*observation)

    def success(self, terminated: bool, reward: float, total: float) -> bool:
        return not terminated


class MountainCar(Guide):
    named_actions = ("left", "coast", "right")

    def success(self, terminated: bool, reward: float, total: float) -> bool:
        return terminated


GUIDES: dict[str, type[Guide]] = {
    "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv": FrozenLake,
    "gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv": CliffWalking,
    "gymnasium.envs.toy_text.taxi.TaxiEnv": Taxi,
    "gymnasium.envs.toy_text.blackjack.BlackjackEnv": Blackjack,
    "gymnasium.envs.classic_control.cartpole.CartPoleEnv": CartPole,
    "gymnasium.envs.classic_control.mountain_car.MountainCarEnv": MountainCar,
}


def _slipping(core: Any) -> str:
    """Read from its table of transitions, since it does not keep the arguments that made that."""
    moves = (outcomes for state in core.P.values() for outcomes in state.values())
    chances = next(([each[0] for each in outcomes] for outcomes in moves if len(outcomes) == 3), [])
    if not chances:
        return ""
    straight = next((chance for chance in chances if chances.count(chance) == 1), chances[0])
    return (
        f"It is slippery: a move goes as you chose {straight:.0%} of the time, and otherwise at a "
        "right angle to that, to either side. "
    )
