"""A whole frame: the status line, the stage, the reward's scale and the keys."""

import numpy as np

from rhirl_gym.envs.canvas import lettering
from rhirl_gym.envs.scene import GREY, NIGHT, SLATE, WHITE
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.ui.insight import heat_colours
from rhirl_gym.ui.interactive.player import Hints, Player

MIN_WIDTH, HEADER, ROW, MARGIN = 848, 38, 28, 24


def frame(player: Player) -> pygame.Surface:
    caption, picture = player.caption(), player.stage.picture(player.flight, player.share, player.pilot)
    width, foot = max(picture.get_width(), MIN_WIDTH), HEADER + picture.get_height() + 4
    rows = [row for hints in caption.hints for row in _wrapped(hints, width - 2 * MARGIN)]
    surface = pygame.Surface((width, foot + ROW * (len(rows) + 1)), depth=32)
    surface.fill(NIGHT)
    surface.blit(picture, ((width - picture.get_width()) // 2, HEADER))

    counts = lettering(caption.counts, GREY, 24)
    surface.blit(counts, (width - MARGIN - counts.get_width(), 13))
    room = pygame.Rect(0, 0, width - 3 * MARGIN - counts.get_width(), HEADER)
    surface.blit(lettering(caption.status[:200], WHITE, 26), (MARGIN, 12), room)
    _paint_legend(surface, player, foot + ROW // 2)
    for number, row in enumerate(rows, 1):
        _paint_hints(surface, row, foot + ROW * number + ROW // 2 - 3)
    return surface


def _paint_legend(surface: pygame.Surface, player: Player, y: int) -> None:
    x = MARGIN
    if (reward_map := player.stage.reward_map) is not None:
        x = _put(surface, lettering(f"{reward_map.title}:   low", GREY, 20), x, y)
        ramp = heat_colours(np.linspace(0, 1, 90))[:, None].repeat(10, axis=1)
        x = _put(surface, pygame.surfarray.make_surface(ramp), x + 6, y)
        x = _put(surface, lettering("high", GREY, 20), x + 6, y) + 30
    if player.pilot is not None and player.pilot.batched and player.stage.shows_plans:
        for dot in range(3):
            pygame.draw.aacircle(surface, WHITE, (x + 9 * dot, y), 2)
        _put(surface, lettering("planned path", GREY, 20), x + 28, y)


def _paint_hints(surface: pygame.Surface, hints: Hints, y: int) -> None:
    x = MARGIN
    for keys, meaning in hints:
        label = lettering(keys, WHITE, 19)
        pygame.draw.rect(surface, SLATE, (x, y - 11, label.get_width() + 12, 21), border_radius=4)
        x = _put(surface, label, x + 6, y)
        x = _put(surface, lettering(meaning, GREY, 19), x + 12, y) + 16


def _wrapped(hints: Hints, width: int) -> list[Hints]:
    rows: list[Hints] = []
    x = width
    for keys, meaning in hints:
        needed = lettering(keys, WHITE, 19).get_width() + lettering(meaning, GREY, 19).get_width() + 34
        if x + needed - 16 > width:
            rows.append([])
            x = 0
        rows[-1].append((keys, meaning))
        x += needed
    return rows


def _put(surface: pygame.Surface, label: pygame.Surface, x: int, y: int) -> int:
    """Place a label by the middle of its left side; return where it ends."""
    surface.blit(label, label.get_rect(midleft=(x, y)))
    return x + label.get_width()
