"""Train Stable-Baselines3's PPO on Gymnasium's CartPole, with each environment in a subprocess.

    pip install stable-baselines3
    stepscope run examples/ppo.py

This is an ordinary training script: it does not mention the profiler.
"""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--envs", type=int, default=4)
    parser.add_argument("--timesteps", type=int, default=20_000)
    args = parser.parse_args()

    envs = make_vec_env("CartPole-v1", n_envs=args.envs, seed=0, vec_env_cls=SubprocVecEnv)
    model = PPO("MlpPolicy", envs, n_steps=256, seed=0, device="cpu").learn(args.timesteps)
    envs.close()
    rewards = [episode["r"] for episode in model.ep_info_buffer]
    print(f"Mean reward of the last {len(rewards)} episodes: {sum(rewards) / len(rewards):.2f}")


if __name__ == "__main__":
    main()
