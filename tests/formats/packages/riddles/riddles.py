"""A game of an author's own."""

import random

import textarena as ta


class Riddle(ta.Env):
    def __init__(self):
        self.asker = random.randrange(10**6)

    def reset(self, num_players, seed=None):
        self.state = ta.SinglePlayerState(num_players, seed)
        self.state.reset({"word": "quokka"}, self.prompt)

    def prompt(self, player_id, game_state):
        return f"Sphinx {self.asker} asks: which animal smiles? Answer as in [cat]."

    def step(self, action):
        state = self.state
        state.add_observation(action, ta.ObservationType.PLAYER_ACTION, from_id=0)
        if action == "[hint]":
            state.add_observation("It is Australian.", ta.ObservationType.GAME_MESSAGE)
        elif action == "[ghost]":
            state.done = True
        elif not action[1:-1].isalpha():
            state.set_invalid_move("Name one animal.")
        else:
            state.set_outcome(float(action[1:-1] == state.game_state["word"]), "She has spoken.")
        return state.step()


WRAPPERS = [ta.wrappers.LLMObservationWrapper, ta.wrappers.ActionFormattingWrapper]
ta.register("Riddle-v0", Riddle, WRAPPERS)
