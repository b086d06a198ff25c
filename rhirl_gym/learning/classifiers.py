"""Classifiers from inputs to actions. scikit-learn fits them, and plain arrays keep them."""

import warnings
from typing import Any

import numpy as np

from rhirl_gym.arrays import Arrays, spread_of
from rhirl_gym.compiled import kernel
from rhirl_gym.planning.sweeps import log_softmax

CLASSIFIERS = ("tree", "logistic", "mlp")
_NEVER = np.log(1e-300)


def fit_classifier(kind: str, inputs: np.ndarray, actions: np.ndarray, seed: int) -> tuple[Arrays, bool]:
    """Fit on inputs [N, F], which it standardises. Return its arrays, and whether it converged."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.tree import DecisionTreeClassifier

    arrays = {"mean": inputs.mean(axis=0), "spread": spread_of(inputs), "classes": np.unique(actions)}
    inputs, seed = (inputs - arrays["mean"]) / arrays["spread"], seed % 2**32
    if kind == "tree" or len(arrays["classes"]) == 1:
        nodes = (
            DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=seed)
            .fit(inputs, actions)
            .tree_
        )
        splits = np.column_stack([nodes.children_left, nodes.children_right, nodes.feature])
        return arrays | {"splits": splits, "thresholds": nodes.threshold, "leaves": nodes.value[:, 0]}, True
    fitter: Any = LogisticRegression(C=100.0, max_iter=1000)
    if kind == "mlp":
        solver, epochs = ("lbfgs", 1000) if len(inputs) < 2000 else ("adam", 10 + 1_000_000 // len(inputs))
        fitter = MLPClassifier((32, 32), "tanh", solver=solver, alpha=0.1, max_iter=epochs, random_state=seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        warnings.filterwarnings("always", "Training interrupted")
        fitter.fit(inputs, actions)
    if any("Training interrupted" in str(warning.message) for warning in caught):
        raise KeyboardInterrupt  # scikit-learn's Adam swallows Ctrl-C, and returns a half-trained network
    layers = (
        zip(fitter.coefs_, fitter.intercepts_, strict=True) if kind == "mlp" else [(fitter.coef_.T, fitter.intercept_)]
    )
    arrays |= {f"layer{i}": np.vstack(layer) for i, layer in enumerate(layers)}
    return arrays, not any(warning.category is ConvergenceWarning for warning in caught)


def log_probabilities(arrays: Arrays, inputs: np.ndarray, n_actions: int) -> np.ndarray:
    """[N, A] for inputs [N, F]."""
    signal, logs = (inputs - arrays["mean"]) / arrays["spread"], np.full((len(inputs), n_actions), _NEVER)
    if "splits" in arrays:
        among_seen = np.log(arrays["leaves"][_descend(arrays["splits"], arrays["thresholds"], signal)] + 1e-300)
    else:
        depth = 0
        while (layer := arrays.get(f"layer{depth}")) is not None:
            signal, depth = (np.tanh(signal) if depth else signal) @ layer[:-1] + layer[-1], depth + 1
        among_seen = log_softmax(np.hstack([np.zeros_like(signal), signal]) if signal.shape[1] == 1 else signal, 1.0)
    logs[:, arrays["classes"]] = among_seen
    return logs


@kernel
def _descend(splits: np.ndarray, thresholds: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """The leaf [N] of each row of `inputs`. `splits` [nodes, 3] holds left child, right child and feature."""
    leaves = np.empty(len(inputs), np.int64)
    for n in range(len(inputs)):
        node = 0
        while splits[node, 0] >= 0:
            left, right, feature = splits[node, 0], splits[node, 1], splits[node, 2]
            if not (node < left < right < min(len(splits), len(thresholds)) and 0 <= feature < inputs.shape[1]):
                raise ValueError("the decision tree is damaged")
            node = left if np.float32(inputs[n, feature]) <= thresholds[node] else right  # scikit-learn's precision
        leaves[n] = node
    return leaves
