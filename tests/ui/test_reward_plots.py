from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.ui.plots.reward import MOST_WEIGHTS, agent_figure
from rhirl_gym.ui.plots.style import save_figure


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_heat_under_a_point_is_the_reward_there(env_id, ax):
    env = gym.make(env_id)
    demos = scripted_demos(env)
    agent = rg.RHIRL(env, 2, rehearse=False).fit(demos)
    rg.plot_reward(agent, demos, starts=demos.states[:1], ax=ax)

    (image,) = ax.images
    values, (left, right, bottom, top) = image.get_array(), image.get_extent()
    state = np.zeros(demos.states.shape[1])
    state[:2] = left + 7.5 * (right - left) / values.shape[1], bottom + 20.5 * (top - bottom) / values.shape[0]
    assert image.origin == "lower" and values[20, 7] == pytest.approx(agent.reward(state))
    assert ax.get_xlabel() and ax.get_ylabel()
    assert np.array_equal(ax.lines[0].get_xydata(), demos[0].observations[:, :2])
    assert np.array_equal(ax.lines[-1].get_xydata()[0], demos.states[0, :2])


def test_agents_with_no_reward_get_paths_and_say_so(tmp_path):
    env = gym.make("RHIRLNavigation-v0", layout=["..B", "R.."])
    demos = scripted_demos(env, 2)
    clone, imitator = rg.BehaviorCloning(env, "tree").fit(demos), rg.RHIRL.paper(env, 0).fit(demos)
    for agent in clone, imitator:
        ax = agent_figure(agent, demos, env, others={"$clone^$": clone}).axes[0]
        assert not ax.images and "no reward" in ax.get_title() and len(ax.lines) == 2 + 4 + 4
        assert {text.get_text() for text in ax.texts} == {"B", "R"}
        save_figure(ax.figure, tmp_path / "paths.svg")
    with pytest.raises(ValueError, match="has none"):
        rg.plot_weights(clone)


def test_each_bar_has_its_own_name_as_plain_text(ax, tmp_path):
    agent = SimpleNamespace(weights=[1, -3, 2], feature_names=["a", r"$\oops$", "c"])
    rg.plot_weights(agent, ax=ax)
    assert [bar.get_width() for bar in ax.patches] == [-3, 2, 1]
    assert [label.get_text() for label in ax.get_yticklabels()][1:] == ["c", "a"]
    save_figure(ax.figure, tmp_path / "weights.png")


def test_many_weights_are_cut_to_the_largest(ax):
    rg.plot_weights(SimpleNamespace(weights=range(500), feature_names=range(500)), ax=ax)
    assert len(ax.patches) == MOST_WEIGHTS and "of 500" in ax.get_title()


def test_another_environment_has_no_plane():
    with pytest.raises(ValueError, match="own environments"):
        rg.plot_reward(SimpleNamespace(env=gym.make("CartPole-v1")))
