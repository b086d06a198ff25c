import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure

import rhirl_gym as rg
from benchmarks.lessons.grid import errands
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.learning.explaining import MOST_NAMED
from rhirl_gym.ui.plots.reward import agent_figure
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
    assert np.array_equal(ax.lines[0].get_xydata(), env.unwrapped.model.scene().path(demos[0].observations), True)
    assert np.array_equal(ax.lines[-1].get_xydata()[0], demos.states[0, :2])


def test_agents_with_no_reward_get_paths_and_say_so(tmp_path):
    env = gym.make("RHIRLNavigation-v0", layout=["..B", "R.."])
    demos = scripted_demos(env, 2)
    clone, imitator = rg.BehaviorCloning(env, "tree").fit(demos), rg.RHIRL.paper(env, 0).fit(demos)
    for agent in clone, imitator:
        figure = agent_figure(agent, demos, env, others={"$clone^$": clone})
        ax = figure.axes[0]
        assert not ax.images and "no reward" in ax.get_title() and len(ax.lines) == 2 + 4 + 4
        assert {text.get_text() for text in ax.texts} == {"B", "R"}
        save_figure(figure, tmp_path / "paths.svg")
    with pytest.raises(ValueError, match="has none"):
        rg.plot_weights(clone)


def test_bars_are_effects_in_order_and_names_stay_plain_text(ax, tmp_path):
    def features(states):
        return np.column_stack([states[:, 0], 1e-9 * states[:, 1]])

    features.names = r"$\oops$", "faint"
    agent = rg.RHIRL(gym.make("RHIRLNavigation-v0", layout=["....B", "....."]), 1, features=features)
    agent.weights = [1, 500, 0]
    rg.plot_weights(agent, ax=ax)
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == [100 * each.effect for each in agent.explain().main] == sorted(widths, reverse=True)
    assert [line.get_xdata()[0] for line in ax.child_axes[0].lines if line.get_marker() == "o"] == [1, 500]
    save_figure(ax.figure, tmp_path / "weights.png")


def test_a_lake_is_a_map_with_arrows_and_few_bars(ax):
    env = gym.make("FrozenLake-v1", is_slippery=False)
    demos = rg.collect(lambda state: {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}[state], env)
    agent = rg.RHIRL(env, features="default", rehearse=False).fit(demos)
    rg.plot_reward(agent, demos, ax=ax)
    assert ax.images[0].get_array()[0, 3] == pytest.approx(agent.reward(15, ended=True))  # the bottom right
    assert ax.lines[0].get_xydata()[[0, -1]].tolist() == [[0, 3], [3, 0]]
    (arrows,) = ax.collections
    last = arrows.get_offsets().tolist().index([2, 0])
    assert len(arrows.U) == 11 and arrows.U[last] > 0 == arrows.V[last]
    with pytest.raises(ValueError, match="drawn as a map"):
        rg.plot_reward(agent, variables=(0, 1))


def test_any_two_variables_make_a_plane(ax):
    env = gym.make("RHIRLLunarLander-v0")
    demos = scripted_demos(env, seed=1)
    agent = rg.RHIRL(env, rehearse=False, check=False).fit(demos)
    rg.plot_reward(agent, demos, variables=("vy", 1), episodes=0, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("vy", "y")
    assert np.array_equal(ax.lines[0].get_xydata(), demos[0].observations[:, [3, 1]])
    values, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    state = np.median(np.vstack([episode.observations for episode in demos]), axis=0)
    state[[3, 1]] = left + 7.5 * (right - left) / values.shape[1], bottom + 20.5 * (top - bottom) / values.shape[0]
    assert values[20, 7] == pytest.approx(agent.reward(state))
    assert 0 < len(rg.plot_weights(agent, ax=Figure().subplots()).patches) <= MOST_NAMED
    for wrong in ("xy", ("x", "z"), (0, 5), (0,)):
        with pytest.raises(ValueError, match="variable"):
            rg.plot_reward(agent, demos, variables=wrong, episodes=0, ax=ax)


def test_a_route_is_drawn_with_its_waypoints_numbered(ax):
    lesson = errands(2)
    agent = rg.RHIRL(lesson.env).fit(lesson.demos)
    rg.plot_reward(agent, episodes=0, ax=ax)
    assert np.array_equal(ax.lines[0].get_xydata(), agent.route)
    numbers = {int(n): text.get_position() for text in ax.texts for n in text.get_text().split(",") if n.isdigit()}
    assert numbers[1] == tuple(agent.waypoints[0]) and numbers[len(numbers)] == tuple(agent.waypoints[-1])
    assert agent.explain().influences[0].name == "route"
