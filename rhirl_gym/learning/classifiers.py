"""Classifiers and regressors from inputs to actions. scikit-learn fits them, and plain arrays keep them."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rhirl_gym.arrays import Arrays, is_indicator, spread_of, subsample
from rhirl_gym.compiled import kernel
from rhirl_gym.planning.sweeps import log_softmax

CLASSIFIERS = ("tree", "logistic", "mlp", "plain-tree")
_NEVER, _ONE_ROOT = np.log(1e-300), np.zeros(1, np.int64)
_JITTER = 0.1
"""The noise on standardised inputs. It teaches the way back from states beside those demonstrated."""
_JITTERED_ROWS, _MANY_ROWS = 8000, 2000
_LEAVES, _PENALTIES = (0.5, 2, 6), (0.03, 1.0)
"""A tree's fewest steps in a leaf, and a network's L2 penalty: for a steady demonstrator, then for a shaky one."""
_FOLDS, _BLOCK = 3, 8
_TREES, _MOST_LEAVES = 40, 2000

Fitter = Callable[[Any, np.ndarray, np.ndarray], Arrays]
"""From a setting, standardised inputs [N, F] and actions [N] to a classifier's own arrays."""


def fit_classifier(kind: str, inputs: np.ndarray, actions: np.ndarray, seed: int) -> tuple[Arrays, bool]:
    """Fit on inputs [N, F], which it standardises. Return its arrays, and whether it converged."""
    from sklearn.linear_model import LogisticRegression

    arrays = {"mean": inputs.mean(axis=0), "spread": spread_of(inputs), "classes": np.unique(actions)}
    data, seed = ((inputs - arrays["mean"]) / arrays["spread"], actions), seed % 2**32
    if kind == "plain-tree" or len(arrays["classes"]) == 1:
        return arrays | _tree(seed, 2, *data), True
    if kind == "tree" and is_indicator(inputs).all():  # no state is near another, so each gets its commonest action
        return arrays | _tree(seed, 1, *data), True
    if kind == "tree":
        grow = partial(_jittered_tree, seed)
        return arrays | grow(_validated(grow, _LEAVES, *data), *data), True
    if kind == "forest":
        return arrays | fit_forest(inputs, 1.0 * (actions[:, None] == arrays["classes"]), seed, leaf=1), True
    if kind == "logistic":
        layers, converged = _trained(LogisticRegression(C=100.0, max_iter=1000), *data)
        return arrays | layers, converged
    if len(inputs) >= _MANY_ROWS:
        return arrays | _network(seed, *data, alpha=0.1, max_iter=10 + 1_000_000 // len(inputs)), True
    penalty = _validated(partial(_penalised, seed, 100), _PENALTIES, *data)
    epochs = 1500 // math.ceil(len(inputs) / 32)
    members = [  # on a few episodes no one way of training is best
        _penalised(seed, 1000, penalty, *data),
        _network(seed ^ 1, *data, alpha=0, **_minibatches(2e-3, epochs, min(32, len(inputs)))),
        _network(seed ^ 2, *_jittered(*data, _JITTER / 2, seed), alpha=0, **_minibatches(2e-2, 50)),
    ]
    return arrays | _averaged(members), True


def fit_regressor(kind: str, inputs: np.ndarray, actions: np.ndarray, seed: int) -> tuple[Arrays, bool]:
    """As `fit_classifier`, for continuous actions [N, K]. Its "residual" [K] is the spread of its errors."""
    from sklearn.linear_model import Ridge
    from sklearn.neural_network import MLPRegressor
    from sklearn.tree import DecisionTreeRegressor

    arrays = {"mean": inputs.mean(axis=0), "spread": spread_of(inputs)}
    arrays["output"] = np.array([actions.mean(axis=0), spread_of(actions)])
    standard, seed = (inputs - arrays["mean"]) / arrays["spread"], seed % 2**32
    targets = (actions - arrays["output"][0]) / arrays["output"][1]
    targets = targets[:, 0] if targets.shape[1] == 1 else targets
    if kind.endswith("tree"):
        arrays |= _grown(DecisionTreeRegressor(min_samples_leaf=2, random_state=seed), standard, targets)
    elif kind == "logistic":
        arrays |= _trained(Ridge(1e-3 * len(standard)), standard, targets)[0]
    else:
        steps = _minibatches(5e-3, 3 + 400_000 // max(len(standard), _JITTERED_ROWS))
        network = MLPRegressor(hidden_layer_sizes=(64, 64), activation="tanh", random_state=seed, **steps)
        arrays |= _trained(network, *_jittered(standard, targets.astype(np.float32), _JITTER, seed))[0]
    errors = np.sqrt(((outputs(arrays, inputs) - actions) ** 2).mean(axis=0))
    return arrays | {"residual": np.maximum(errors, 0.01 * arrays["output"][1])}, True


def fit_forest(inputs: np.ndarray, targets: np.ndarray, seed: int, leaf: int = 3) -> Arrays:
    """Extremely randomised trees for inputs [N, F] and targets [N] or [N, K], with at least `leaf` rows in a leaf."""
    from sklearn.ensemble import ExtraTreesRegressor

    arrays, leaf = {"mean": inputs.mean(axis=0), "spread": spread_of(inputs)}, max(leaf, len(inputs) // _MOST_LEAVES)
    forest = ExtraTreesRegressor(_TREES, min_samples_leaf=leaf, max_features=0.6, random_state=seed % 2**32)
    forest.fit((inputs - arrays["mean"]) / arrays["spread"], targets.squeeze() if targets[0].size == 1 else targets)
    trees = [_nodes(tree) for tree in forest.estimators_]
    roots = np.cumsum([0, *(len(tree["splits"]) for tree in trees[:-1])])
    for tree, root in zip(trees, roots, strict=True):
        tree["splits"][tree["splits"][:, 0] >= 0, :2] += root
    return arrays | {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]} | {"roots": roots}


def outputs(arrays: Arrays, inputs: np.ndarray) -> np.ndarray:
    """For inputs [N, F]: a regressor's actions, a classifying tree's shares, or another classifier's logits."""
    signal, depth = (inputs - arrays["mean"]) / arrays["spread"], 0
    if "splits" in arrays:
        reached = _descend(arrays["splits"], arrays["thresholds"], arrays.get("roots", _ONE_ROOT), signal)
        signal = arrays["leaves"][reached].mean(axis=0)
    while (layer := arrays.get(f"layer{depth}")) is not None:
        signal, depth = (np.tanh(signal) if depth else signal) @ layer[:-1] + layer[-1], depth + 1
    return arrays["output"][0] + signal * arrays["output"][1] if "output" in arrays else signal


def log_probabilities(arrays: Arrays, inputs: np.ndarray, n_actions: int) -> np.ndarray:
    """[N, A] for inputs [N, F]."""
    signal, logs = outputs(arrays, inputs), np.full((len(inputs), n_actions), _NEVER)
    if "splits" in arrays:
        among_seen = np.log(signal + 1e-300)
    else:
        among_seen = log_softmax(np.hstack([np.zeros_like(signal), signal]) if signal.shape[1] == 1 else signal, 1.0)
    logs[:, arrays["classes"]] = among_seen
    return logs


def _validated(fitter: Fitter, settings: Sequence[Any], inputs: np.ndarray, actions: np.ndarray) -> Any:
    """The first of `settings`, unless another foretells held-out actions better by more than a standard error.

    Steps are held out in blocks, since neighbouring ones are nearly the same.
    """
    inputs, actions = subsample(inputs, _MANY_ROWS), subsample(actions, _MANY_ROWS)
    folds, right = np.arange(len(actions)) // _BLOCK % _FOLDS, np.zeros((len(settings), len(actions)))
    for held in (folds == fold for fold in range(_FOLDS)):
        if len(classes := np.unique(actions[~held])) < 2 or not held.any():
            return settings[0]
        for row, setting in zip(right, settings, strict=True):
            arrays = fitter(setting, inputs[~held], actions[~held])
            arrays |= {"mean": np.zeros(1), "spread": np.ones(1), "classes": classes}
            row[held] = log_probabilities(arrays, inputs[held], actions.max() + 1).argmax(axis=1) == actions[held]
    gains = right - right[0]
    return settings[int(np.argmax(gains.sum(axis=1) - np.linalg.norm(gains, axis=1)))]


def _tree(seed: int, leaf: int, inputs: np.ndarray, actions: np.ndarray) -> Arrays:
    from sklearn.tree import DecisionTreeClassifier

    return _grown(
        DecisionTreeClassifier(criterion="entropy", min_samples_leaf=leaf, random_state=seed), inputs, actions
    )


def _jittered_tree(seed: int, leaf: float, inputs: np.ndarray, actions: np.ndarray) -> Arrays:
    noisy, labels = _jittered(inputs, actions, 0.7 * _JITTER, seed)
    return _tree(seed, max(int(leaf * len(labels) / len(actions)), 1), noisy, labels)


def _penalised(seed: int, iterations: int, penalty: float, inputs: np.ndarray, actions: np.ndarray) -> Arrays:
    return _network(seed, inputs, actions, solver="lbfgs", alpha=penalty, max_iter=iterations)


def _network(seed: int, inputs: np.ndarray, actions: np.ndarray, **training: Any) -> Arrays:
    from sklearn.neural_network import MLPClassifier

    return _trained(MLPClassifier((32, 32), "tanh", random_state=seed, **training), inputs, actions)[0]


def _jittered(inputs: np.ndarray, targets: np.ndarray, noise: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy copies of each row."""
    rows = np.arange(max(len(inputs), _JITTERED_ROWS)) % len(inputs)
    return np.random.default_rng(seed).normal(inputs[rows], noise).astype(np.float32), targets[rows]


def _minibatches(rate: float, epochs: int, size: int = 256) -> dict[str, Any]:
    return {"batch_size": size, "learning_rate_init": rate, "max_iter": epochs, "n_iter_no_change": epochs}


def _averaged(networks: list[Arrays]) -> Arrays:
    """One wider network that gives the mean of their outputs. Each layer's last row is its biases."""
    from scipy.linalg import block_diag

    firsts, middles, lasts = ([network[f"layer{depth}"] for network in networks] for depth in range(3))
    return {
        "layer0": np.hstack(firsts),
        "layer1": np.vstack([block_diag(*(part[:-1] for part in middles)), np.hstack([part[-1] for part in middles])]),
        "layer2": np.vstack([*(part[:-1] for part in lasts), sum(part[-1] for part in lasts)]) / len(networks),
    }


def _grown(tree: Any, inputs: np.ndarray, targets: np.ndarray) -> Arrays:
    return _nodes(tree.fit(inputs, targets))


def _nodes(tree: Any) -> Arrays:
    nodes = tree.tree_
    splits = np.column_stack([nodes.children_left, nodes.children_right, nodes.feature])
    return {"splits": splits, "thresholds": nodes.threshold, "leaves": nodes.value.reshape(len(splits), -1)}


def _trained(fitter: Any, inputs: Any, targets: Any) -> tuple[Arrays, bool]:
    """The layers of a network or a linear model, and whether it converged."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        warnings.filterwarnings("always", "Training interrupted")
        fitter.fit(inputs, targets)
    if any("Training interrupted" in str(warning.message) for warning in caught):
        raise KeyboardInterrupt  # scikit-learn's Adam swallows Ctrl-C, and returns a half-trained network
    if hasattr(fitter, "coefs_"):
        layers = list(zip(fitter.coefs_, fitter.intercepts_, strict=True))
    else:
        layers = [(np.atleast_2d(fitter.coef_).T, fitter.intercept_)]
    arrays = {f"layer{i}": np.vstack(layer).astype(float) for i, layer in enumerate(layers)}
    return arrays, not any(warning.category is ConvergenceWarning for warning in caught)


@kernel
def _descend(splits: np.ndarray, thresholds: np.ndarray, roots: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The leaf [T, N] of each row of `inputs` in each tree. `splits` [nodes, 3] holds left child, right child and
    feature."""
    leaves, size = np.empty((len(roots), len(inputs)), np.int64), min(len(splits), len(thresholds))
    for tree, root in enumerate(roots):
        if not 0 <= root < size:
            raise ValueError("the decision tree is damaged")
        for n in range(len(inputs)):
            node = root
            while splits[node, 0] >= 0:
                left, right, feature = splits[node, 0], splits[node, 1], splits[node, 2]
                if not (node < left < right < size and 0 <= feature < inputs.shape[1]):
                    raise ValueError("the decision tree is damaged")
                node = left if np.float32(inputs[n, feature]) <= thresholds[node] else right  # scikit-learn's precision
            leaves[tree, n] = node
    return leaves
