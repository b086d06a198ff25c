"""A torch module as a reward model. The planner's reverse sweep ends where torch's own begins."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rhirl_gym.compiled import kernel
from rhirl_gym.planning.graph import Graph
from rhirl_gym.planning.sweeps import Rewards
from rhirl_gym.rewards.linear import LinearPricing, LinearReward
from rhirl_gym.threads import one_torch_thread

try:
    import torch
except ImportError as error:
    raise ImportError('a neural reward needs PyTorch: pip install "rhirl_gym[neural]"') from error

_TURNS = threading.Lock()
_ROWS = 2048
"""Rows go through the module in batches, so that its activations stay in the cache."""
Layers = tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]
"""The weights [U, F] and biases [U] of each hidden layer, and the output's weights [U]."""
_NOT_FOLDED: tuple[bytes, Layers] = b"", ([], np.empty(0))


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


def _tanh_values(layers: Layers, features: np.ndarray) -> np.ndarray:
    """That network's output [N] without torch, a call of which takes longer than all the rest of a decision."""
    if len(features) > _ROWS:
        return np.concatenate([_tanh_values(layers, features[n : n + _ROWS]) for n in range(0, len(features), _ROWS)])
    units, (hidden, output) = features.T, layers
    for weights, biases in hidden:
        units = weights.dot(units)
        _add_biases(biases, units)
        np.tanh(units, units)
    return output.dot(units)


@kernel
def _add_biases(biases: np.ndarray, units: np.ndarray) -> None:
    """For the few nodes of a decision, NumPy's broadcasting would take as long as the tanh."""
    for unit in range(len(units)):
        for n in range(units.shape[1]):
            units[unit, n] += biases[unit]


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

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.gain * self.module((features - self.mean) / self.spread).reshape(-1)

    def calibrate(self, mean: np.ndarray, spread: np.ndarray, gain: float) -> None:
        self.mean, self.spread, self.gain = map(partial(torch.tensor, dtype=torch.float64), (mean, spread, gain))
        self._folded = _NOT_FOLDED

    def values(self, changes: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The output [N] for features [N, F]."""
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

    def _layers(self, changes: np.ndarray) -> Layers:
        """The default network's parameters, with the standardisation and the gain folded in. The last are kept."""
        key, layers = self._folded
        if key != changes.tobytes():
            flat = np.split(self._initial + changes, np.cumsum([part.numel() for part in self._trained])[:-1])
            *hidden, output = (values.reshape(part.shape) for values, part in zip(flat, self._trained, strict=True))
            hidden[0] /= self.spread.numpy()
            hidden[1] -= hidden[0] @ self.mean.numpy()
            layers = list(zip(hidden[::2], hidden[1::2], strict=True)), output[0] * self.gain.item()
            self._folded = changes.tobytes(), layers
        return layers

    def _begin_here(self) -> None:
        self._initial = np.concatenate([parameter.detach().numpy().ravel() for parameter in self._trained])
        self.n_changes = len(self._initial)
        self._changes, self._folded = np.zeros(self.n_changes), _NOT_FOLDED

    @contextmanager
    def _with(self, changes: np.ndarray) -> Iterator[None]:
        """Callers take turns to set the parameters."""
        with _TURNS, one_torch_thread():
            if not np.array_equal(changes, self._changes):
                torch.nn.utils.vector_to_parameters(torch.tensor(self._initial + changes), self._trained)
                self._changes = changes.copy()
            yield

    def _outputs(self, features: np.ndarray) -> Iterator[torch.Tensor]:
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
        changes = weights[self.linear.size : self.size]
        whole = np.pad(columns, ((0, 0), (0, self.linear.size - columns.shape[1])))  # an absent action has zeros
        return self.linear.values(weights, columns) + self.network.values(changes, whole)

    def on(self, graph: Graph) -> "NeuralPricing":
        linear = self.linear.on(graph, lists_products=True)
        n_arriving = len(linear.arrivals) + linear.pays_ending
        arrivals = np.zeros((n_arriving + len(linear.choices), len(graph.tags)))
        _list_arrivals(linear.arrivals, graph.tags, linear.pays_ending, arrivals)
        if not len(linear.choices):
            return NeuralPricing(linear, self.network, graph, arrivals.T)
        steps = arrivals.T[graph.children.ravel()]
        steps[:, n_arriving:] = linear.choices.T.repeat(graph.children.shape[2], axis=0)
        return NeuralPricing(linear, self.network, graph, arrivals.T, steps)


@kernel
def _list_arrivals(features: np.ndarray, tags: np.ndarray, pays_ending: bool, arrivals: np.ndarray) -> None:
    """Write the nodes' features [F, S], and then whether each ended the episode."""
    for row in range(len(features)):
        for n in range(len(tags)):
            arrivals[row, n] = features[row, n]
    for n in range(len(tags) * pays_ending):
        arrivals[len(features), n] = tags[n] & 1


@dataclass(slots=True)
class NeuralPricing:
    """A node pays what the network gives it with no action. An action pays the expected difference that it makes."""

    linear: LinearPricing
    network: Network
    graph: Graph
    arrivals: np.ndarray
    """[S, F + G] The features of each node, with zeros for an action's."""
    steps: np.ndarray | None = None
    """[E * A * K, F + G] Those of each outcome of each action, if actions have features."""

    def rewards(self, weights: np.ndarray) -> Rewards:
        """Groups may differ in their linear weights alone."""
        network, children = self.network, self.graph.children
        changes = weights[0, -network.n_changes :]
        assert len(weights) == 1 or (weights[:, -network.n_changes :] == changes).all()
        rewards, arrivals = self.linear.rewards(weights), network.values(changes, self.arrivals)
        np.add(rewards.arrivals, arrivals, rewards.arrivals)
        if self.steps is None:
            return rewards
        differences = network.values(changes, self.steps).reshape(children.shape) - arrivals[children]
        return rewards._replace(actions=rewards.actions + (self._probs * differences).sum(axis=2))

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
