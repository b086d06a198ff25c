"""A policy that is trained through a learned model to follow the track, with a learned value at the horizon.

This is the short-horizon actor-critic of Xu et al. (2022), in a learned model. Importing it imports torch.
"""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from rhirl_gym.arrays import Arrays
from rhirl_gym.learning.amortised.lanes import Steps
from rhirl_gym.learning.amortised.track import HORIZON, Track

GAMMA, LAMBDA = 0.96, 0.9
RECENT = 4
"""The rounds whose steps stand for what the policy does now."""
JITTER = 0.1
"""The noise on the states that are cloned or valued."""
ACTION_WEIGHT, LEAF_WEIGHT = 0.2, 2.0
"""Beside the distance from the track: that from its action, and the value at the horizon."""


class Networks:
    def __init__(self, track: Track) -> None:
        self._track, self._rounds = track, list[Steps]()
        self._states, self._actions = torch.as_tensor(track.states), torch.as_tensor(track.actions)
        self._weights, self._strides = torch.as_tensor(track.weights), torch.as_tensor(track.strides).float()
        size, parts = self._states.shape[2], self._actions.shape[2]
        self.policy, self._model, self._value = (
            _mlp(size, 128, parts),
            _mlp(size + parts, 200, size),
            _mlp(size, 128, 1),
        )
        self._optimisers = {
            network: torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=decay, fused=True)
            for network, decay in ((self.policy, 0.0), (self._model, 0.01), (self._value, 0.0))
        }
        for _ in range(1500):
            self._descend(self.policy, self._cloning_loss(128), 2e-3)
        self.steady = deepcopy(self.policy)
        """The policy's running average, which swings less."""

    def learn(self, steps: Steps, share: float) -> None:
        """One round, when this `share` of them is done."""
        self._rounds.append(steps)
        self._fit_model(900 if len(self._rounds) == 1 else 300, 2e-3 * (1 - 0.85 * share))
        self._fit_value(Steps(*map(np.concatenate, zip(*self._rounds[-RECENT:], strict=True))))
        self._improve(120, 1e-3 * (1 - 0.8 * share))

    def _fit_model(self, updates: int, rate: float) -> None:
        """On all steps, recent ones and demonstrated ones."""
        shown = self._track.states[:, 0], self._track.actions[:, 0], self._track.states[:, 1]
        states, actions, next_states = (
            torch.as_tensor(np.concatenate([shown[n], *(np.concatenate(steps[n]) for steps in self._rounds)]))
            for n in range(3)
        )
        inputs, changes = torch.hstack([_tamed(states), actions]), (next_states - states) / self._strides
        recent = len(states) - sum(steps.costs.size for steps in self._rounds[-RECENT:])
        spans = (0, len(states), 128), (recent, len(states), 96), (0, len(shown[0]), 32)
        for rows in torch.hstack([torch.randint(first, last, (updates, count)) for first, last, count in spans]):
            self._descend(self._model, smooth_l1_loss(self._model(inputs[rows]), changes[rows], beta=0.2), rate)

    def _fit_value(self, steps: Steps) -> None:
        """The mean cost to come, by TD(lambda) on real steps, so that it knows of falls that the model cannot see."""
        inputs, next_inputs = (_tamed(torch.as_tensor(states)) for states in (steps.states, steps.next_states))
        inputs = inputs.flatten(0, 1)
        for _ in range(8):
            with torch.no_grad():
                targets = torch.as_tensor(_returns(steps, self._value(next_inputs)[..., 0].numpy())).reshape(-1, 1)
            for rows in torch.randint(len(inputs), (30, 256)):
                errors = self._value(_jittered(inputs[rows], JITTER)) - targets[rows]
                self._descend(self._value, errors.square().mean(), 2e-3)

    def _improve(self, updates: int, rate: float) -> None:
        """From states that it has lately visited, each aiming at what followed its nearest anchor."""
        visited = [*(np.concatenate(steps.states) for steps in self._rounds[-3:]), self._track.states[:, 0]]
        nearest = torch.as_tensor(np.concatenate([self._track.distances(part).argmin(axis=1) for part in visited]))
        starts = torch.as_tensor(np.concatenate(visited))
        for rows in torch.randint(len(starts), (updates, 96)):
            states, targets, shown = starts[rows], self._states[nearest[rows]], self._actions[nearest[rows]]
            loss = self._cloning_loss(64)
            for depth in range(HORIZON):
                drives = self.policy(_tamed(states.detach()))  # gradients through its feedback are too rough to use
                actions = drives.tanh()
                states = states + self._strides * self._model(torch.hstack([_tamed(states), _jittered(actions, 0.05)]))
                distances = (((states - targets[:, depth + 1]) * self._weights).square().sum(dim=1) + 0.01).sqrt()
                effort = ACTION_WEIGHT * (actions - shown[:, depth]).square() + 1e-3 * drives.square()
                loss = loss + (distances.mean() + effort.mean()) / HORIZON
            self._descend(self.policy, loss + LEAF_WEIGHT * self._value(_tamed(states)).mean(), rate, most=1.0)
            with torch.no_grad():
                for average, latest in zip(self.steady.parameters(), self.policy.parameters(), strict=True):
                    average.lerp_(latest, 0.01)

    def _cloning_loss(self, count: int) -> Tensor:
        rows = torch.randint(len(self._states), (count,))
        actions = self.policy(_tamed(_jittered(self._states[rows, 0], JITTER))).tanh()
        return (actions - self._actions[rows, 0]).square().mean()

    def _descend(self, network: nn.Sequential, loss: Tensor, rate: float, most: float | None = None) -> None:
        optimiser = self._optimisers[network]
        (group,) = optimiser.param_groups
        group["lr"] = rate
        optimiser.zero_grad()
        loss.backward(inputs=group["params"])
        if most is not None:
            nn.utils.clip_grad_norm_(group["params"], most)
        optimiser.step()


def layers(policy: nn.Sequential) -> Arrays:
    """A copy of its weights for `act`. Each layer's last row is its biases."""
    linear = (layer for layer in policy if isinstance(layer, nn.Linear))
    return {f"layer{n}": torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for n, layer in enumerate(linear)}


def _returns(steps: Steps, next_values: np.ndarray) -> np.ndarray:
    """Lambda-returns [T, lanes], as a mean cost a step."""
    returns = np.empty_like(next_values)
    for t in reversed(range(len(returns))):
        ahead = next_values[t]
        if t + 1 < len(returns):
            ahead = np.where(steps.restarted[t], ahead, (1 - LAMBDA) * ahead + LAMBDA * returns[t + 1])
        ahead = np.where(np.isnan(steps.afterwards[t]), ahead, steps.afterwards[t])
        returns[t] = (1 - GAMMA) * steps.costs[t] + GAMMA * ahead
    return returns


def _mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, outputs)
    )


def _tamed(states: Tensor) -> Tensor:
    """As `policy.act` does."""
    return 4 * torch.asinh(states / 4)


def _jittered(values: Tensor, noise: float) -> Tensor:
    return values + noise * torch.randn_like(values)
