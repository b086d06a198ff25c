"""Writing a GIF a frame at a time, so that memory does not grow with its length."""

import os
from collections.abc import Iterable
from itertools import chain

import numpy as np
from PIL import GifImagePlugin, Image, ImageColor

from rhirl_gym.envs import scene
from rhirl_gym.files import replacing

_UNCHANGED = 255
"""The palette's transparent entry, which lets the previous frame show."""
_INKS = (scene.WHITE, scene.ORANGE, scene.RED, scene.YELLOW, scene.SKY, scene.GREY, scene.NIGHT)


def write_gif(frames: Iterable[np.ndarray], path: str | os.PathLike[str], milliseconds: int) -> None:
    """Write looping frames [height, width, 3]. Each after the first holds only what changed."""
    frames = iter(frames)
    first = next(frames)
    palette, previous = _palette(first), None
    with replacing(path) as scratch, scratch.open("wb") as file:
        for frame in chain([first], frames):
            image = Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
            pixels = np.array(image)
            if previous is None:
                image.putpalette([*(palette.getpalette() or ()), *[0] * 768][:768])
                file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
                box = (0, 0, *image.size)
            else:
                changed = pixels != previous
                box = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
                image = Image.fromarray(np.where(changed, pixels, np.uint8(_UNCHANGED))).crop(box)
            options = {"duration": milliseconds, "transparency": _UNCHANGED, "disposal": 1}
            file.writelines(GifImagePlugin.getdata(image, box[:2], **options))
            previous = pixels
        file.write(b";")


def _palette(frame: np.ndarray) -> Image.Image:
    """The first frame's colours, and those of what may appear later: flames, paths, another environment's sprites."""
    palette = Image.fromarray(frame).quantize(_UNCHANGED - len(_INKS) - 64, Image.Quantize.MAXCOVERAGE)
    inks = [channel for ink in _INKS for channel in ImageColor.getrgb(ink)]
    palette.putpalette([*inks, *(85 * np.indices((4, 4, 4)).T.ravel()).tolist(), *(palette.getpalette() or ())])
    return palette
