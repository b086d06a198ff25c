from hypothesis import given
from hypothesis import strategies as st

from rhirl_gym.ui.interactive.keys import REPEAT_DELAY, Keys

ACTIONS, COAST = {"left": 0, "right": 1, "up": 3}, 2


def tap(keys, key):
    keys.press(key, 0)
    keys.release(key)


def steps(keys, count, now=0):
    return [keys.take_action(now) for _ in range(count)]


def test_no_key_is_the_idle_action():
    assert steps(Keys(ACTIONS, COAST), 2) == [COAST, COAST]


def test_a_tap_between_two_steps_counts_once():
    keys = Keys(ACTIONS, COAST)
    tap(keys, "left")
    assert steps(keys, 2) == [0, COAST]


def test_a_press_that_spans_a_step_counts_once():
    keys = Keys(ACTIONS, COAST)
    keys.press("left", 0)
    assert steps(keys, 1) == [0]
    keys.release("left")
    assert steps(keys, 1) == [COAST]


def test_the_newest_key_wins_and_the_other_resumes():
    keys = Keys(ACTIONS, COAST)
    keys.press("up", 0)
    keys.press("right", 0)
    keys.press("up", 0)  # the system's key repeat is no new press
    assert steps(keys, 2) == [1, 1]
    keys.release("right")
    assert steps(keys, 1) == [3]
    tap(keys, "left")
    assert steps(keys, 2) == [0, 3]


def test_turn_based_keys_wait_and_repeat_only_when_held():
    keys = Keys(ACTIONS, None)
    assert steps(keys, 1) == [None]
    keys.press("up", 0)
    assert steps(keys, 3, now=REPEAT_DELAY / 2) == [3, None, None]
    assert steps(keys, 2, now=REPEAT_DELAY) == [3, 3]
    keys.release("up")
    assert steps(keys, 1, now=9) == [None]


@given(st.lists(st.sampled_from(list(ACTIONS))))
def test_turn_based_taps_are_never_lost_or_reordered(taps):
    keys = Keys(ACTIONS, None)
    for key in taps:
        tap(keys, key)
    assert steps(keys, len(taps) + 1) == [*map(ACTIONS.get, taps), None]


@given(st.lists(st.tuples(st.sampled_from(["press", "release", "step"]), st.sampled_from(list(ACTIONS)))))
def test_no_key_sticks_after_any_typing(events):
    keys = Keys(ACTIONS, COAST)
    for kind, key in events:
        keys.press(key, 0) if kind == "press" else keys.release(key) if kind == "release" else keys.take_action(0)
    for key in ACTIONS:
        keys.release(key)
    assert steps(keys, 4)[-1] == COAST
