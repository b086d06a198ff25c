"""A torch module as a reward model. The planner's reverse sweep ends where torch's own begins."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rhirl_gym.planning.graph import Graph
from rhirl_gym.planning.sweeps import NO_ROWS, Rewards
from rhirl_gym.rewards.linear import LinearPricing, LinearReward
from rhirl_gym.threads import one_torch_thread

try:
    import torch
except ImportError as error:
    raise ImportError('a neural reward needs PyTorch: pip install "rhirl_gym[neural]"') from error

_TURNS = threading.Lock()
_ROWS = 2048
"""Rows go through the module in batches, so that its activations stay in the cache."""
_NOT_FOLDED: tuple[bytes, list[np.ndarray]] = b"", []


def checked_module(module: Any) -> torch.nn.Module:
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"network must be a torch.nn.Module, got {module!r}")
    return module


def tanh_network(size: int, hidden: Sequence[int]) -> torch.nn.Module:
    """It starts as zero everywhere. Its units start well into their bends, where they can tell combinations apart."""
    layers: list[torch.nn.Module] = []
    for inputs, units in zip((size, *hidden), hidden, strict=False):
        layers += [layer := torch.nn.Linear(inputs, units), torch.nn.Tanh()]
        torch.nn.init.normal_(layer.weight, std=inputs**-0.5)
        torch.nn.init.normal_(layer.bias)
    output = torch.nn.Linear(hidden[-1], 1, bias=False)
    torch.nn.init.zeros_(output.weight)
    return torch.nn.Sequential(*layers, output)


def _tanh_values(layers: list[np.ndarray], features: np.ndarray) -> np.ndarray:
    """That network's output [N] without torch, a call of which takes longer than all the rest of a decision."""
    if len(features) > _ROWS:
        return np.concatenate([_tanh_values(layers, features[n : n + _ROWS]) for n in range(0, len(features), _ROWS)])
    units = features.T
    for depth in range(0, len(layers) - 1, 2):
        units = layers[depth][:, : len(units)].dot(units)
        units += layers[depth + 1]
        np.tanh(units, units)
    return layers[-1].dot(units)


class Network(torch.nn.Module):
    """gain * module((features - mean) / spread), as a function of `changes` to the module's initial parameters."""

    mean: torch.Tensor
    spread: torch.Tensor
    gain: torch.Tensor

    def __init__(self, module: torch.nn.Module | None, size: int, hidden: Sequence[int], seed: int) -> None:
        super().__init__()
        for name, value in {"mean": torch.zeros(size), "spread": torch.ones(size), "gain": torch.ones(())}.items():
            self.register_buffer(name, value)
        with torch.random.fork_rng([]), torch.no_grad():
            torch.default_generator.manual_seed(seed)
            self.module = tanh_network(size, hidden) if module is None else deepcopy(module)
            self.to("cpu", torch.float64).eval()
            expected = f"the network must map the features [N, {size}] to rewards [N] or [N, 1]"
            try:
                shape = np.shape(self.module(self.mean.repeat(3, 1)))  # this also sizes lazy layers
            except RuntimeError as error:
                raise ValueError(f"{expected}: {error}") from error
        if shape not in ((3,), (3, 1)):
            raise ValueError(f"{expected}, but for N = 3 it gave {list(shape)}")
        self._trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        if not self._trained:
            raise ValueError("the network must have a parameter to train, but has none")
        self._is_default = module is None
        self._begin_here()

    @property
    def n_changes(self) -> int:
        return len(self._changes)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.gain * self.module((features - self.mean) / self.spread).reshape(-1)

    def calibrate(self, mean: np.ndarray, spread: np.ndarray, gain: float) -> None:
        self.mean, self.spread, self.gain = map(partial(torch.tensor, dtype=torch.float64), (mean, spread, gain))
        self._folded = _NOT_FOLDED

    def values(self, changes: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The output [N] for features [N, F]. Missing last columns are zero."""
        if self._is_default:
            return _tanh_values(self._layers(changes), features)
        with self._with(changes), torch.no_grad():
            values = np.concatenate([output.numpy() for output in self._outputs(features)])
        if not np.isfinite(values).all():
            raise ValueError("the network must give finite rewards, but did not")
        return values

    def pull_back(self, changes: np.ndarray, features: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """The gradient [Q] of `values` . `amounts` [N]."""
        total = np.zeros(self.n_changes)
        with self._with(changes), torch.enable_grad():
            for output, amount in zip(self._outputs(features), torch.from_numpy(amounts).split(_ROWS), strict=True):
                slopes = torch.autograd.grad(output, self._trained, amount, materialize_grads=True)
                total += np.concatenate([slope.numpy().ravel() for slope in slopes])
        return total

    def changed(self, changes: np.ndarray) -> torch.nn.Module:
        """A copy, with the changes made."""
        with self._with(changes):
            return deepcopy(self)

    def arrays(self) -> dict[str, np.ndarray]:
        """Its whole state before any change, since a module built again may start from other random values."""
        with self._with(np.zeros(self.n_changes)):
            return {name: value.numpy().copy() for name, value in self.state_dict().items()}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        try:
            self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        except RuntimeError as error:
            detail = " ".join(str(error).split())
            raise ValueError(f"this network is not shaped like the one that the agent learned with. {detail}") from None
        self._begin_here()

    def _layers(self, changes: np.ndarray) -> list[np.ndarray]:
        """The default network's parameters, with the standardisation and the gain folded in. The last are kept."""
        key, layers = self._folded
        if key != changes.tobytes():
            flat = np.split(self._initial + changes, np.cumsum([part.numel() for part in self._trained])[:-1])
            layers = [values.reshape(len(part), -1) for values, part in zip(flat, self._trained, strict=True)]
            layers[0] /= self.spread.numpy()
            layers[1] -= layers[0] @ self.mean.numpy()[:, None]
            layers[-1] = layers[-1][0] * self.gain.item()
            self._folded = changes.tobytes(), layers
        return layers

    def _begin_here(self) -> None:
        self._initial = np.concatenate([parameter.detach().numpy().ravel() for parameter in self._trained])
        self._changes, self._folded = np.zeros(len(self._initial)), _NOT_FOLDED

    @contextmanager
    def _with(self, changes: np.ndarray) -> Iterator[None]:
        """Callers take turns to set the parameters."""
        with _TURNS, one_torch_thread():
            if not np.array_equal(changes, self._changes):
                torch.nn.utils.vector_to_parameters(torch.tensor(self._initial + changes), self._trained)
                self._changes = changes.copy()
            yield

    def _outputs(self, features: np.ndarray) -> Iterator[torch.Tensor]:
        if missing := len(self.mean) - features.shape[1]:
            features = np.pad(features, ((0, 0), (0, missing)))
        return (self(torch.from_numpy(features[first : first + _ROWS])) for first in range(0, len(features), _ROWS))


def neural_reward(
    linear: LinearReward, module: torch.nn.Module | None, hidden: Sequence[int], seed: int, saved: dict[str, np.ndarray]
) -> "NeuralReward":
    network = Network(module, linear.size, hidden, seed)
    if saved:
        network.restore(saved)
    return NeuralReward(linear, network)


@dataclass(frozen=True)
class NeuralReward:
    """r = w . phi + network(phi), for the features phi of a linear reward. The weights are w, then the changes."""

    linear: LinearReward
    network: Network

    @property
    def names(self) -> tuple[str, ...]:
        return self.linear.names

    @property
    def size(self) -> int:
        return self.linear.size + self.network.n_changes

    def columns(self, *transitions: Any) -> np.ndarray:
        return self.linear.columns(*transitions)

    def values(self, weights: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.linear.values(weights, columns) + self.network.values(
            weights[self.linear.size : self.size], columns
        )

    def on(self, graph: Graph) -> "NeuralPricing":
        linear = self.linear.on(graph, lists_products=True)
        arrivals = (
            np.concatenate([linear.arrivals, graph.tags[None] % 2]) if linear.pays_ending else linear.arrivals
        ).T
        pricing = NeuralPricing(linear, self.network, graph, arrivals)
        if not len(linear.choices):
            return pricing
        choices = linear.choices.T.repeat(graph.children.shape[2], axis=0)
        return replace(pricing, steps=np.hstack([arrivals[graph.children.ravel()], choices]))


@dataclass(slots=True)
class NeuralPricing:
    """A node pays what the network gives it with no action. An action pays the expected difference that it makes."""

    linear: LinearPricing
    network: Network
    graph: Graph
    arrivals: np.ndarray
    """[S, F] The features of each node."""
    steps: np.ndarray | None = None
    """[E * A * K, F + G] Those of each outcome of each action, if actions have features."""

    def rewards(self, weights: np.ndarray) -> Rewards:
        """Groups may differ in their linear weights alone."""
        changes = weights[:, -self.network.n_changes :]
        assert len(changes) == 1 or (changes == changes[0]).all()
        linear, arrivals = self.linear.rewards(weights), self.network.values(changes[0], self.arrivals)
        if self.steps is None:
            return Rewards(linear.arrivals + arrivals, NO_ROWS)
        children = self.graph.children
        differences = self.network.values(changes[0], self.steps).reshape(children.shape) - arrivals[children]
        return Rewards(linear.arrivals + arrivals, linear.actions + (self._probs * differences).sum(axis=2))

    def gradient(self, weights: np.ndarray, d_rewards: Rewards) -> np.ndarray:
        changes, d_arrivals, by_steps = weights[-self.network.n_changes :], d_rewards.arrivals, np.zeros(1)
        if self.steps is not None:
            d_steps = (self._probs * d_rewards.actions[:, :, None]).ravel()
            d_arrivals = d_arrivals - np.bincount(self.graph.children.ravel(), d_steps, len(d_arrivals))
            by_steps = self.network.pull_back(changes, self.steps, d_steps)
        by_arrivals = self.network.pull_back(changes, self.arrivals, d_arrivals)
        return np.concatenate([self.linear.gradient(weights, d_rewards), by_arrivals + by_steps])

    @property
    def _probs(self) -> np.ndarray | float:
        return self.graph.probs if len(self.graph.probs) else 1.0
