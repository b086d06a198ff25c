import numpy as np
import pytest

from rhirl_gym import Demos, Episode


def test_the_last_observation_is_optional_and_no_action_is_dropped():
    demos = Demos([Episode([[0, 0], [1, 1], [2, 2]], [0, 1]), Episode([[3, 3], [4, 4]], [[1], [0]])])
    assert demos.states[:, 0].tolist() == [0, 1, 3, 4]
    assert demos.actions.tolist() == [0, 1, 1, 0]
    assert demos[1:] == Demos([demos[1]])


def test_observations_and_actions_are_taken_as_they_come():
    episode = Episode([{"b": (1, [2]), "a": [[3], [4]]}] * 2, [[-1, 0]], failed=True)
    assert episode.observations.tolist() == [[3, 4, 1, 2]] * 2 and episode.actions.tolist() == [[-1, 0]]
    assert episode != Episode(episode.observations, episode.actions)


def test_a_discrete_observation_is_a_state_of_one_value():
    assert Episode([3, 4], [0]).observations.shape == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0], [np.nan]], [0]), "step 1: expected a finite"),
        (([[0], [1]], [0, np.inf]), "step 1: expected a finite action"),
        (([[0, 0], [1, 1], [2]], [0, 0]), "step 2: observations must be numbers"),
        (([[0], ["n/a"]], [0]), "step 1: observations must be numbers"),
        (([{"a": 0}, {"b": 0}], [0]), "step 1: observations must be numbers"),
        (([[0]] * 4, [0]), "1 or 2 observations, got 4"),
        (([[0]], []), "at least one step"),
        (([[0]], [0], "yes"), "terminated must be True or False"),
    ],
)
def test_a_bad_episode_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Episode(*arguments)


def test_episodes_share_one_state_size():
    with pytest.raises(ValueError, match="episode 1: observations have 2 values"):
        Demos([Episode([[0]], [0]), Episode([[0, 0]], [0])])
