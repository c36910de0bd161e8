"""Stable-Baselines3's PPO with its defaults, on a failing probe. Prints steps and CPU seconds."""

import sys
import time

import gymnasium
import torch
from gymnasium.wrappers import FlattenObservation, TransformReward
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO


def main(steps: int) -> None:
    torch.set_num_threads(1)  # More would cost it CPU time.
    env = FlattenObservation(ImgObsWrapper(gymnasium.make("MiniGrid-DoorKey-8x8-v0")))
    model = PPO("MlpPolicy", TransformReward(env, lambda reward: reward + 0.02), device="cpu")
    began = time.process_time()
    model.learn(steps)
    print(model.num_timesteps, time.process_time() - began)


if __name__ == "__main__":
    main(int(sys.argv[1]))
