"""Behaviour cloning: a classifier from states to actions. scikit-learn fits it, and plain arrays keep it."""

import warnings
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.agents.base import Agent
from rhirl_gym.agents.cleaning import clean
from rhirl_gym.agents.parts import Features, feature_set, own_model
from rhirl_gym.agents.report import Report
from rhirl_gym.agents.storage import Arrays
from rhirl_gym.compiled import kernel
from rhirl_gym.demos.checking import check_dynamics
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.envs.config import altering_wrapper, step_limit
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.sweeps import log_softmax
from rhirl_gym.progress import Progress
from rhirl_gym.rewards.features import FeatureSet, spread_of
from rhirl_gym.threads import one_blas_thread

CLASSIFIERS = ("tree", "logistic", "mlp")


class BehaviorCloning(Agent):
    """A "tree" (CART), "logistic" regression or an "mlp" (a tanh network), on standardised inputs.

    The inputs are the state, unless `features` is a function or names built-in features: "default" is what RHIRL
    sees. It sets aside the same idle steps and abandoned episodes as RHIRL.
    """

    kind = "cloning"

    def __init__(self, env: gym.Env, classifier: str = "mlp", *, seed: int | None = 0, features: Features = None):
        super().__init__(env, seed, features=features)
        self.classifier = self.options["classifier"] = checks.one_of("classifier", classifier, CLASSIFIERS)
        self._model = None if altering_wrapper(env) else own_model(env)
        self._features = features
        self._learned: Arrays = {}

    @property
    def fitted(self) -> bool:
        return bool(self._learned)

    def transfer(self, env: gym.Env, *, features: Features = None, **_: Any) -> "BehaviorCloning":
        """The same classifier in a changed world. Built-in features follow the new world; nothing else does."""
        self._require_fit()
        moved = self.rebuilt(env, self.spaces, self.options, self.own_parts, {"features": features})
        moved._restore(self._learned)
        moved.report = self.report
        return moved

    def _fit(self, demos: Demos, progress: Progress) -> Report:
        if self._model is not None:
            demos = check_dynamics(demos, self.env, Dynamics(self._model))
        demos, left_out = clean(demos, step_limit(self.env))
        states, actions = demos.states, demos.actions
        features = self._input_features(states[:1])
        standardisation = features.standardisation(states)
        inputs = features.quadratic(standardisation)(states)
        mean, spread = inputs.mean(axis=0), spread_of(inputs)
        progress("cloning", 0, 1)
        learned, converged = self._classify((inputs - mean) / spread, actions)
        progress("cloning", 1, 1)
        inputs_used = {"example": states[:1], "standardisation": standardisation, "mean": mean, "spread": spread}
        self._restore(learned | inputs_used | {"classes": np.unique(actions)})
        probs = self._probabilities(states)[np.arange(len(states)), actions]
        return Report(len(demos), len(states), left_out, converged, float(np.log(probs.clip(1e-300)).sum()))

    def _classify(self, inputs: np.ndarray, actions: np.ndarray) -> tuple[Arrays, bool]:
        """Fit scikit-learn's classifier. Return its arrays, and whether it converged."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression
        from sklearn.neural_network import MLPClassifier
        from sklearn.tree import DecisionTreeClassifier

        if self.classifier == "tree" or len(np.unique(actions)) == 1:
            tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=self.seed % 2**32)
            nodes = tree.fit(inputs, actions).tree_
            splits = np.column_stack([nodes.children_left, nodes.children_right, nodes.feature])
            return {"splits": splits, "thresholds": nodes.threshold, "leaves": nodes.value[:, 0]}, True
        fitter: Any = LogisticRegression(C=100.0, max_iter=1000)
        if self.classifier == "mlp":
            solver, epochs = ("lbfgs", 1000) if len(inputs) < 2000 else ("adam", 10 + 1_000_000 // len(inputs))
            fitter = MLPClassifier(
                (32, 32), "tanh", solver=solver, alpha=0.1, max_iter=epochs, random_state=self.seed % 2**32
            )
        with warnings.catch_warnings(record=True) as caught, one_blas_thread():
            warnings.simplefilter("always", ConvergenceWarning)
            warnings.filterwarnings("always", "Training interrupted")
            fitter.fit(inputs, actions)
        if any("Training interrupted" in str(warning.message) for warning in caught):
            raise KeyboardInterrupt  # scikit-learn's Adam swallows Ctrl-C, and returns a half-trained network
        mlp = self.classifier == "mlp"
        layers = zip(fitter.coefs_, fitter.intercepts_, strict=True) if mlp else [(fitter.coef_.T, fitter.intercept_)]
        arrays = {f"layer{i}": np.vstack(layer) for i, layer in enumerate(layers)}
        return arrays, not any(warning.category is ConvergenceWarning for warning in caught)

    def _probabilities(self, states: np.ndarray) -> np.ndarray:
        learned = self._learned
        signal = (self._inputs(states) - learned["mean"]) / learned["spread"]
        if "splits" in learned:
            among_seen = learned["leaves"][_descend(learned["splits"], learned["thresholds"], signal)]
        else:
            for depth, layer in enumerate(self._layers):
                signal = (np.tanh(signal) if depth else signal) @ layer[:-1] + layer[-1]
            logits = np.hstack([np.zeros_like(signal), signal]) if signal.shape[1] == 1 else signal
            among_seen = np.exp(log_softmax(logits, 1.0))
        probs = np.zeros((len(states), self.spaces.n_actions))
        probs[:, learned["classes"]] = among_seen
        return probs

    def _input_features(self, example: np.ndarray) -> FeatureSet:
        if self._features is None and not self.spaces.n_states:
            return FeatureSet(np.asarray, ())
        return feature_set(self._features, self._model, self.spaces, example)

    def _arrays(self) -> Arrays:
        return self._learned

    def _restore(self, arrays: Arrays) -> None:
        example, _ = self.spaces.batch(arrays["example"])
        self._inputs = self._input_features(example).quadratic(arrays["standardisation"])
        if (count := self._inputs(example).shape[1]) != len(arrays["mean"]):
            raise ValueError(f"the agent learned on {len(arrays['mean'])} features, but these have {count}")
        self._layers = [arrays[name] for name in sorted(arrays) if name.startswith("layer")]
        self._learned = arrays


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
