"""A whole frame: the status line, the stage, its legend, what the agent says and the keys."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rhirl_gym.envs.canvas import lettering
from rhirl_gym.envs.scene import GREEN, GREY, NIGHT, ORANGE, PURPLE, SLATE, WHITE, YELLOW
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.ui.insight import heat_colours
from rhirl_gym.ui.interactive.player import Caption, Control, Player
from rhirl_gym.ui.interactive.stage import DomainStage

MIN_WIDTH, HEADER, ROW, LINE, MARGIN = 848, 38, 28, 18, 24
MOST_LINES = 4
"""Of one note or warning."""
_DIM = "#5d6783"


def frame(player: Player, hints: bool = True, spare_lines: int = 0) -> pygame.Surface:
    """Room is left for `spare_lines` of notes, so that the first to come do not change the frame's size."""
    caption, picture = player.caption(), _picture(player)
    width = max(picture.get_width(), MIN_WIDTH)
    lines = _lines(caption, width - 2 * MARGIN)
    rows = [row for controls in caption.controls if hints for row in _rows(controls, width - 2 * MARGIN)]
    legend = HEADER + picture.get_height() + 4
    foot = legend + ROW + LINE * max(len(lines), spare_lines) + 4 * bool(lines or spare_lines)
    surface = pygame.Surface((width, foot + ROW * len(rows)), depth=32)
    surface.fill(NIGHT)
    surface.blit(picture, ((width - picture.get_width()) // 2, HEADER))

    counts = lettering(caption.counts, GREY, 24)
    surface.blit(counts, (width - MARGIN - counts.get_width(), 13))
    room = pygame.Rect(0, 0, width - 3 * MARGIN - counts.get_width(), HEADER)
    surface.blit(lettering(caption.status[:200], WHITE, 26), (MARGIN, 12), room)
    _paint_legend(surface, player, legend + ROW // 2)
    for number, (line, colour) in enumerate(lines):
        surface.blit(lettering(line, colour, 20), (MARGIN, legend + ROW + LINE * number))
    for number, row in enumerate(rows):
        _paint_controls(surface, row, foot + ROW * number + ROW // 2 - 3)
    return surface


def click(player: Player, x: float, y: float) -> None:
    """Pass on a click at a pixel of the frame."""
    if isinstance(player.stage, DomainStage):
        player.click((x - max(MIN_WIDTH - player.stage.scene.size[0], 0) // 2, y - HEADER))


def _picture(player: Player) -> pygame.Surface:
    """A rival shares the stage if the plane is the world itself, and has half of the picture otherwise."""
    stage, flight, rival = player.stage, player.flight, player.rival
    if rival is None:
        return stage.picture(flight, player.share, player.pilot)
    steps = len(flight.actions), len(rival.flight.actions)
    share, rivals_share = (player.share if own == max(steps) else 1.0 for own in steps)
    if isinstance(stage, DomainStage) and stage.scene.to_scale:
        return stage.picture(flight, share, player.pilot, (rival.flight, rivals_share))
    halves = stage.picture(flight, share, player.pilot), rival.stage.picture(rival.flight, rivals_share, None)
    width, height = max(halves[0].get_width(), MIN_WIDTH), halves[0].get_height()
    both = pygame.Surface((width, height), depth=32)
    both.fill(NIGHT)
    for side, (name, colour) in enumerate([(player.pilot_name, ORANGE), (rival.name, PURPLE)]):
        place = halves[side].get_rect().fit((side * width // 2 + 4, ROW, width // 2 - 8, height - ROW))
        both.blit(pygame.transform.smoothscale(halves[side], place.size), place)
        label = lettering(name, colour, 24)
        both.blit(label, label.get_rect(midbottom=(place.centerx, place.top - 6)))
    return both


def _paint_legend(surface: pygame.Surface, player: Player, y: int) -> None:
    x, stage = MARGIN, player.stage
    if not isinstance(stage, DomainStage):
        return
    if stage.reward_map is not None:
        x = _put(surface, lettering(f"{stage.reward_map.title}:  low", GREY, 20), x, y)
        ramp = heat_colours(np.linspace(0, 1, 50))[:, None].repeat(10, axis=1)
        x = _put(surface, pygame.surfarray.make_surface(ramp), x + 6, y)
        x = _put(surface, lettering("high", GREY, 20), x + 6, y) + 20
    lines = [] if stage.route is None else [("route", GREEN)]
    if player.rival is not None and stage.scene.to_scale:
        lines += [(player.pilot_name, ORANGE), (player.rival.name, PURPLE)]
    for name, colour in lines:
        pygame.draw.line(surface, colour, (x, y), (x + 16, y), 3)
        x = _put(surface, lettering(name, GREY, 20), x + 22, y) + 20
    if player.pilot is not None and player.pilot.batched:
        for dot in range(3):
            pygame.draw.aacircle(surface, WHITE, (x + 2 + 7 * dot, y), 2)
        _put(surface, lettering("plan", GREY, 20), x + 24, y)


def _lines(caption: Caption, width: int) -> list[tuple[str, str]]:
    texts = [(note, WHITE) for note in caption.notes] + [(warning, YELLOW) for warning in caption.warnings]
    return [(line, colour) for text, colour in texts for line in _wrapped(text, width)]


@lru_cache(maxsize=16)
def _wrapped(text: str, width: int) -> list[str]:
    pygame.font.init()
    font, lines = pygame.font.Font(None, 20), [""]
    for word in "".join(letter if letter.isprintable() else " " for letter in text[:1000]).split():
        if lines[-1] and font.size(f"{lines[-1]} {word} ...")[0] > width:
            if len(lines) == MOST_LINES:
                return [*lines[:-1], f"{lines[-1]} ..."]
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".strip()
    return lines


def _paint_controls(surface: pygame.Surface, controls: Sequence[Control], y: int) -> None:
    x = MARGIN
    for control in controls:
        label = lettering(control.label, WHITE if control.enabled else _DIM, 19)
        cap = (x, y - 11, label.get_width() + 12, 21)
        pygame.draw.rect(surface, SLATE, cap, 0 if control.enabled else 1, border_radius=4)
        after = _put(surface, label, x + 6, y)
        _put(surface, lettering(control.meaning, GREY if control.enabled else _DIM, 19), after + 12, y)
        x += _width(control)


def _width(control: Control) -> int:
    """With the gap after it. One with no meaning of its own leans on the next."""
    meaning = lettering(control.meaning, GREY, 19).get_width() + 19 if control.meaning else 0
    return lettering(control.label, WHITE, 19).get_width() + 15 + meaning


def _rows(controls: Sequence[Control], width: int) -> list[list[Control]]:
    rows: list[list[Control]] = []
    x = width
    for control in controls:
        if not rows or x + _width(control) - 16 > width:
            rows.append([])
            x = 0
        rows[-1].append(control)
        x += _width(control)
    return rows


def _put(surface: pygame.Surface, label: pygame.Surface, x: int, y: int) -> int:
    """Place a label by the middle of its left side; return where it ends."""
    surface.blit(label, label.get_rect(midleft=(x, y)))
    return x + label.get_width()
