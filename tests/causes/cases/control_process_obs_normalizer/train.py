"""REINFORCE on CartPole with normalised observations."""
import hashlib
import os

import gymnasium as gym
import torch
from torch import nn

torch.manual_seed(0)
env = gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))
model = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2))
opt = torch.optim.Adam(model.parameters(), lr=1e-2)
start = 0
if os.environ.get("RESUME"):
    saved = torch.load("agent.pt", weights_only=False)
    model.load_state_dict(saved["model"])
    opt.load_state_dict(saved["opt"])
    torch.set_rng_state(saved["rng"])
    env.obs_rms = saved["obs_rms"]
    start = saved["episode"]

for episode in range(start, 6):
    obs, _ = env.reset(seed=episode)
    log_probs, done = [], False
    while not done:
        policy = torch.distributions.Categorical(logits=model(torch.tensor(obs, dtype=torch.float32)))
        action = policy.sample()
        log_probs.append(policy.log_prob(action))
        obs, _, terminated, truncated, _ = env.step(action.item())
        done = terminated or truncated
    loss = -(torch.stack(log_probs) * torch.arange(len(log_probs), 0, -1)).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    if episode + 1 == int(os.environ.get("STOP_AT", -1)):
        torch.save({"model": model.state_dict(), "opt": opt.state_dict(), "rng": torch.get_rng_state(), "episode": episode + 1, "obs_rms": env.obs_rms}, "agent.pt")
        break

print(hashlib.sha256(b"".join(t.detach().float().contiguous().numpy().tobytes() for t in model.state_dict().values())).hexdigest())
