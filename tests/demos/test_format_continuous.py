"""Continuous actions in episodes, and through every format."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.demos.checking import DoubtfulDemosWarning, check_spaces
from rhirl_gym.demos.formats import FORMATS

ENVS = {"one part": gym.make("Pendulum-v1"), "two parts": gym.make("RHIRLLunarLander-v0", continuous=True)}


def wandering(env):
    return rg.collect(lambda _: np.zeros(env.action_space.shape), env, 2, noise=0.8, max_steps=7)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("env", ENVS.values(), ids=ENVS)
def test_every_format_gives_back_what_was_saved(tmp_path, env, format):
    first, second = wandering(env)
    finer = rg.Episode(second.observations, second.actions / 3)  # float32 would round these
    demos = rg.Demos([first, finer, rg.Episode(first.observations, first.actions.round())], env)
    demos.save(path := tmp_path / ("some-v0" if "minari" in format else f"some.{format}"), format)
    assert rg.load_demos(path) == demos and rg.load_demos(path).env == demos.env


@pytest.mark.parametrize("env", ENVS.values(), ids=ENVS)
def test_other_peoples_layouts_are_read(tmp_path, env):
    demos = wandering(env)
    states, actions, done = demos.states, demos.actions.reshape(14, -1), np.arange(14) % 7 == 6
    np.savez(tmp_path / "named.npz", observations=states, actions=actions, dones=done)
    np.save(tmp_path / "rows.npy", np.hstack([states, actions]).reshape(2, 7, -1))
    seen = np.vstack([episode.observations for episode in demos])
    np.savez(tmp_path / "imitation.npz", obs=seen, acts=actions, indices=[7], terminal=[False, False])
    steps = [
        {"obs": s.tolist(), "action": a.tolist(), "done": bool(d)}
        for s, a, d in zip(states, actions, done, strict=True)
    ]
    (tmp_path / "steps.json").write_text(json.dumps(steps))
    for path in tmp_path.iterdir():
        found = rg.load_demos(path, env)
        assert list(map(len, found)) == [7, 7], path
        assert np.array_equal(found.actions, demos.actions) and np.array_equal(found.states, states), path


def test_version_3_keeps_opening_and_notices_an_edited_action(tmp_path):
    fixture = Path(__file__).parent / "fixtures" / "version3.jsonl"
    assert rg.load_demos(fixture).actions.tolist() == [[0.75, -0.5], [1.0, 0.25]]
    (edited := tmp_path / "edited.jsonl").write_text(fixture.read_text().replace("[0.75,-0.5]", "[0.7,-0.5]"))
    with pytest.raises(ValueError, match="changed since they were written"):
        rg.load_demos(edited)


def test_actions_outside_the_space_are_clipped_and_far_ones_doubted():
    env, states = ENVS["one part"], [[1, 0, 0.1 * step] for step in range(4)]
    checked = check_spaces([rg.Episode(states, [2.5, -3, 0.5, 1])], env)
    assert checked.actions.tolist() == [[2], [-2], [0.5], [1]] and check_spaces(checked, env) == checked
    with pytest.warns(DoubtfulDemosWarning, match="other units"):
        check_spaces([rg.Episode(states, [50, -90, 20, 1])], env)
    with pytest.raises(ValueError, match=r"step 0: expected an action from \[-2\] to \[2\]"):
        check_spaces([rg.Episode(states, np.zeros((4, 2)))], env)
    assert (rg.collect(lambda _: [7.0], env, 1, max_steps=3).actions == 2).all()
    with pytest.raises(ValueError, match="finite numbers"):
        rg.evaluate(lambda _: [np.nan], env, 1)
