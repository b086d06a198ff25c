"""Learn from a handful of demonstrations.

Importing the package registers its environments. Everything else loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rhirl_gym.envs import register_environments

if TYPE_CHECKING:
    from rhirl_gym.agents.adversarial import AIRL as AIRL
    from rhirl_gym.agents.adversarial import GAIL as GAIL
    from rhirl_gym.agents.apprenticeship.agent import Apprenticeship as Apprenticeship
    from rhirl_gym.agents.apprenticeship.reinforcement import SB3Solver as SB3Solver
    from rhirl_gym.agents.catalog import load_agent as load_agent
    from rhirl_gym.agents.cloning import BehaviorCloning as BehaviorCloning
    from rhirl_gym.agents.intentions import Intentions as Intentions
    from rhirl_gym.agents.presets import FullHorizonIRL as FullHorizonIRL
    from rhirl_gym.agents.presets import NeuralRHIRL as NeuralRHIRL
    from rhirl_gym.agents.rhirl import RHIRL as RHIRL
    from rhirl_gym.agents.teaching import dagger as dagger
    from rhirl_gym.agents.tracker import Tracker as Tracker
    from rhirl_gym.demos.episodes import Demos as Demos
    from rhirl_gym.demos.episodes import Episode as Episode
    from rhirl_gym.demos.formats import load_demos as load_demos
    from rhirl_gym.demos.scripted import scripted_demos as scripted_demos
    from rhirl_gym.envs.navigation.maps import random_layout as random_layout
    from rhirl_gym.evaluation.comparison import Comparison as Comparison
    from rhirl_gym.evaluation.rewards import reward_distance as reward_distance
    from rhirl_gym.evaluation.rewards import value_difference as value_difference
    from rhirl_gym.evaluation.scoring import Evaluation as Evaluation
    from rhirl_gym.evaluation.scoring import evaluate as evaluate
    from rhirl_gym.learning.report import PoorFitWarning as PoorFitWarning
    from rhirl_gym.rollouts.collecting import collect as collect
    from rhirl_gym.sb3.learned_reward import LearnedReward as LearnedReward
    from rhirl_gym.sb3.policy import load_sb3 as load_sb3
    from rhirl_gym.sb3.training import train_sb3 as train_sb3
    from rhirl_gym.ui.notebook.widget import RecorderWidget as RecorderWidget
    from rhirl_gym.ui.plots.comparison import plot_comparison as plot_comparison
    from rhirl_gym.ui.plots.reward import plot_reward as plot_reward
    from rhirl_gym.ui.plots.weights import plot_weights as plot_weights
    from rhirl_gym.ui.watch import watch as watch
    from rhirl_gym.ui.window.loop import NoDisplayError as NoDisplayError
    from rhirl_gym.ui.window.record import record as record

__version__ = "0.2.0"

_HOMES = {
    "Comparison": "evaluation.comparison",
    "LearnedReward": "sb3.learned_reward",
    "load_sb3": "sb3.policy",
    "plot_comparison": "ui.plots.comparison",
    "RecorderWidget": "ui.notebook.widget",
    "train_sb3": "sb3.training",
    "record": "ui.window.record",
    "watch": "ui.watch",
    "NoDisplayError": "ui.window.loop",
    "plot_reward": "ui.plots.reward",
    "plot_weights": "ui.plots.weights",
    "collect": "rollouts.collecting",
    "evaluate": "evaluation.scoring",
    "Evaluation": "evaluation.scoring",
    "reward_distance": "evaluation.rewards",
    "value_difference": "evaluation.rewards",
    "dagger": "agents.teaching",
    "RHIRL": "agents.rhirl",
    "Apprenticeship": "agents.apprenticeship.agent",
    "SB3Solver": "agents.apprenticeship.reinforcement",
    "FullHorizonIRL": "agents.presets",
    "NeuralRHIRL": "agents.presets",
    "Intentions": "agents.intentions",
    "BehaviorCloning": "agents.cloning",
    "Tracker": "agents.tracker",
    "GAIL": "agents.adversarial",
    "AIRL": "agents.adversarial",
    "load_agent": "agents.catalog",
    "scripted_demos": "demos.scripted",
    "random_layout": "envs.navigation.maps",
    "PoorFitWarning": "learning.report",
    "Demos": "demos.episodes",
    "Episode": "demos.episodes",
    "load_demos": "demos.formats",
}
__all__ = list(_HOMES)

register_environments()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
