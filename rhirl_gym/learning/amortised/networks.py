"""A policy that is trained through a learned model to follow the track, with a learned value at the horizon.

This is the short-horizon actor-critic of Xu et al. (2022), in a learned model. Importing it imports torch.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from rhirl_gym.arrays import Arrays
from rhirl_gym.learning.amortised import reward
from rhirl_gym.learning.amortised.lanes import Steps
from rhirl_gym.learning.amortised.track import Track

WIDTH = 128
LAMBDA = 0.9
GAMMAS = 0.96, 0.985
"""The least and the greatest discount. The slower the track moves, the further ahead the value looks."""
RECENT = 4
"""The rounds whose steps stand for what the policy does now."""
JITTER = 0.1
"""The noise on the states that are cloned or valued."""
CANDIDATES, CANDIDATE_NOISE, IMAGINED_STEPS = 16, 0.2, 2000
"""About each of as many action sequences as have that many steps in all."""


class Recipe(NamedTuple):
    """How the policy is trained. The further it looks, the less it leans on the leaf value and on cloning."""

    updates: int
    batch: int
    leaf_weight: float
    cloning_weight: float
    feedback: float
    """The share of the gradient that passes through the policy's feedback at each step. It is rough."""
    action_noise: float
    """It carries gradients across a dead zone, but must fade, or the policy comes to rely on its dithering."""

    @classmethod
    def of(cls, horizon: int, share: float) -> "Recipe":
        """When this `share` of the rounds is done."""
        sizes = max(600 // horizon, 40), max(640 // horizon, 32)
        noise = (horizon / 2000) ** 0.5 * (1 - share) ** 2
        return cls(*sizes, 25 / horizon, max(5 / horizon, 0.2), 1 - 2 / horizon, noise)


class Networks:
    def __init__(self, track: Track, weights: np.ndarray) -> None:
        self.weights, self._track, self._rounds = weights, track, list[Steps]()
        self._states, self._actions = torch.as_tensor(track.states), torch.as_tensor(track.actions)
        self._strides = torch.as_tensor(track.strides).float()
        self._gamma = float(np.clip(1 - reward.prior(track) @ track.strides / 2, *GAMMAS))
        size, parts = self._states.shape[2], self._actions.shape[2]
        self.policy, self._model, self._value = _mlp(size, 3, parts), _mlp(size + parts, 3, size), _mlp(size, 2, 1)
        self._optimisers = {
            network: torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=decay, fused=True)
            for network, decay in ((self.policy, 0.0), (self._model, 0.01), (self._value, 0.0))
        }
        for _ in range(1500):
            self._descend(self.policy, self._cloning_loss(128), 2e-3)
        self.steady = deepcopy(self.policy)
        """The policy's running average, which swings less."""

    def fit_model(self, steps: Steps, share: float) -> None:
        """With a new round's steps, when this `share` of the rounds is done."""
        self._rounds.append(steps)
        self._fit_model(900 if len(self._rounds) == 1 else 300, 5e-3 * (1 - 0.85 * share))

    def fit_policy(self, share: float) -> None:
        self._fit_value(self._latest(RECENT))
        self._improve(Recipe.of(self._track.horizon, share), 1e-3 * (1 - 0.8 * share))

    def about_demonstrations(self) -> np.ndarray:
        """The offsets [N, C, H, D] of demonstrated action sequences, and of candidates about them, from another pass.

        Measured from itself, a demonstration would have no offset but the model's error.
        """
        rows = torch.randint(len(self._states), (IMAGINED_STEPS // self._track.horizon,))
        targets = self._states[self._track.other_passes(rows.numpy())]
        return self._offsets(self._states[rows, 0], targets, lambda _, depth: self._actions[rows, None, depth])

    def about_policy(self) -> np.ndarray:
        """The offsets [N, C, H, D] of candidates about the policy's actions, from states that it has lately visited."""
        starts, nearest = self._visited()
        rows = torch.randint(len(starts), (IMAGINED_STEPS // self._track.horizon,))
        return self._offsets(starts[rows], self._states[nearest[rows]], lambda now, _: self.steady(_tamed(now)).tanh())

    @torch.no_grad()
    def _offsets(self, starts: Tensor, targets: Tensor, guide: Callable[[Tensor, int], Tensor]) -> np.ndarray:
        """From starts [N, D], in the model. The first candidate takes the `guide`'s actions, and the rest add noise."""
        noises = CANDIDATE_NOISE * torch.randn(self._track.horizon, len(starts), CANDIDATES, self._actions.shape[2])
        noises[:, :, 0] = 0
        path = [starts[:, None].expand(-1, CANDIDATES, -1)]
        for depth, noise in enumerate(noises):
            path.append(self._after(path[-1], (guide(path[-1], depth) + noise).clip(-1, 1)))
        return (torch.stack(path, dim=2) - targets[:, None])[:, :, 1:].numpy()

    def _after(self, states: Tensor, actions: Tensor) -> Tensor:
        return states + self._strides * self._model(torch.cat([_tamed(states), actions], dim=-1))

    def _latest(self, rounds: int) -> Steps:
        return Steps(*map(np.concatenate, zip(*self._rounds[-rounds:], strict=True)))

    def _visited(self) -> tuple[Tensor, Tensor]:
        """Recent states and demonstrated ones [N, D], and the anchor [N] that is nearest to each."""
        steps, anchors = self._latest(RECENT - 1), self._track.states[:, 0]
        states, nearest = np.concatenate([*steps.next_states, anchors]), np.append(steps.anchors, range(len(anchors)))
        return torch.as_tensor(states), torch.as_tensor(nearest)

    def _fit_model(self, updates: int, rate: float) -> None:
        """On all steps, recent ones and demonstrated ones."""
        shown = self._track.states[:, 0], self._track.actions[:, 0], self._track.states[:, 1]
        states, actions, next_states = (
            torch.as_tensor(np.concatenate([shown[n], *(np.concatenate(steps[n]) for steps in self._rounds)]))
            for n in range(3)
        )
        inputs, changes = torch.hstack([_tamed(states), actions]), (next_states - states) / self._strides
        recent = len(states) - sum(steps.anchors.size for steps in self._rounds[-RECENT:])
        spans = (0, len(states), 128), (recent, len(states), 96), (0, len(shown[0]), 32)
        for rows in torch.hstack([torch.randint(first, last, (updates, count)) for first, last, count in spans]):
            self._descend(self._model, smooth_l1_loss(self._model(inputs[rows]), changes[rows], beta=0.2), rate)

    def _fit_value(self, steps: Steps) -> None:
        """The mean cost to come, by TD(lambda) on real steps, so that it knows of falls that the model cannot see."""
        inputs, next_inputs = (_tamed(torch.as_tensor(states)) for states in (steps.states, steps.next_states))
        inputs = inputs.flatten(0, 1)
        costs = reward.costs(self.weights, steps.next_states - self._track.states[steps.anchors, 0])
        for _ in range(8):
            with torch.no_grad():
                next_values = self._value(next_inputs)[..., 0].numpy()
            targets = torch.as_tensor(_returns(steps, costs, next_values, self._gamma)).reshape(-1, 1)
            for rows in torch.randint(len(inputs), (30, 256)):
                errors = self._value(_jittered(inputs[rows], JITTER)) - targets[rows]
                self._descend(self._value, errors.square().mean(), 2e-3)

    def _improve(self, recipe: Recipe, rate: float) -> None:
        """From states that it has lately visited, each aiming at what followed its nearest anchor."""
        (starts, nearest), weights = self._visited(), torch.as_tensor(self.weights).float()
        aims, aimed_actions = map(torch.as_tensor, self._track.aims)
        leaf_weight = recipe.leaf_weight * min(len(self._rounds) / (2 * RECENT), 1)  # the first values are poor
        for rows in torch.randint(len(starts), (recipe.updates, recipe.batch)):
            path, drives = [starts[rows]], []
            for _ in range(self._track.horizon):
                drives.append(self.policy(_tamed(path[-1].detach().lerp(path[-1], recipe.feedback))))
                drives[-1].register_hook(_without_outliers)
                path.append(self._after(path[-1], _jittered(drives[-1].tanh(), recipe.action_noise)))
            costs = reward.costs(weights, torch.stack(path[1:], dim=1) - aims[nearest[rows]])
            driven = torch.stack(drives, dim=1)
            effort = (driven.tanh() - aimed_actions[nearest[rows]]).square() / self._track.horizon
            effort = effort + 1e-3 * driven.square()
            loss = costs.mean() + effort.mean() + leaf_weight * self._value(_tamed(path[-1])).mean()
            self._descend(self.policy, loss + recipe.cloning_weight * self._cloning_loss(64), rate, most=1.0)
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


def _returns(steps: Steps, costs: np.ndarray, next_values: np.ndarray, gamma: float) -> np.ndarray:
    """Lambda-returns [T, lanes], as a mean cost a step."""
    returns = np.empty_like(next_values)
    for t in reversed(range(len(returns))):
        ahead = next_values[t]
        if t + 1 < len(returns):
            ahead = np.where(steps.restarted[t], ahead, (1 - LAMBDA) * ahead + LAMBDA * returns[t + 1])
        ahead = np.where(np.isnan(steps.afterwards[t]), ahead, steps.afterwards[t])
        returns[t] = (1 - gamma) * costs[t] + gamma * ahead
    return returns


def _mlp(inputs: int, depth: int, outputs: int) -> nn.Sequential:
    hidden = (layer for n in range(depth) for layer in (nn.Linear(WIDTH if n else inputs, WIDTH), nn.SiLU()))
    return nn.Sequential(*hidden, nn.Linear(WIDTH, outputs))


def _without_outliers(gradients: Tensor) -> Tensor:
    """Rows [N, K], none over twice the median's size. A few rollouts through an impact would drown the rest."""
    sizes = gradients.norm(dim=1, keepdim=True) + 1e-12
    return gradients * (2 * sizes.median() / sizes).clamp(max=1)


def _tamed(states: Tensor) -> Tensor:
    """As `policy.act` does."""
    return 4 * torch.asinh(states / 4)


def _jittered(values: Tensor, noise: float) -> Tensor:
    return values + noise * torch.randn_like(values)
