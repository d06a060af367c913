"""Small generated footage in which the face's place is known."""

import json
import time
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from skimage import data

from tests import player

VECTORS = json.loads(Path(__file__).with_name("evidence_vectors.json").read_text())
SIZE = (256, 160)
SIDE = 96


@cache
def head(side=SIDE):
    """NASA's public-domain portrait of Eileen Collins, centred on the nose."""
    return cv2.resize(data.astronaut()[23:223, 126:326], (side, side), interpolation=cv2.INTER_AREA)


def backdrop(size=SIZE, seed=0):
    width, height = size
    cells = np.random.default_rng(seed).integers(70, 150, (height // 8 + 1, width // 8 + 1, 1))
    grey = cv2.resize(cells.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
    return np.dstack([grey // 2, grey, grey + 40])


def picture(*noses, size=SIZE, side=SIDE):
    """The backdrop with a head at each `(x, y)`, which may be partly outside."""
    canvas = np.pad(backdrop(size), ((side, side), (side, side), (0, 0)))
    for x, y in noses:
        left, top = x + side - side // 2, y + side - side // 2
        canvas[top : top + side, left : left + side] = head(side)
    return canvas[side:-side, side:-side].copy()


def nose_at(frame):
    return 56 + 2 * frame, 70


def walk(frames=8, size=SIZE):
    return [picture(nose_at(frame % 16), size=size) for frame in range(frames)]


def detail(rgb, nose, side=SIDE):
    """How much fine detail there is between the brows and the lips."""
    reach = round(0.16 * side)
    x, y = nose
    inner = rgb[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach, :3].mean(axis=2)
    return (inner - cv2.GaussianBlur(inner, (0, 0), side / 40)).std()


def is_hidden(rgb, nose, side=SIDE):
    return detail(rgb, nose, side) < detail(head(side), (side // 2, side // 2), side) / 5


def psnr(first, second):
    return 10 * np.log10(255**2 / max(np.mean((first.astype(float) - second) ** 2), 1e-9))


def write_video(
    path,
    pictures=None,
    *,
    codec="libx264",
    pixel_format="yuv420p",
    times_ms=None,
    audio=(),
    options=None,
    prepare=None,
    **opening,
):
    """`audio` names a codec per track. `prepare` may adjust the container and the stream."""
    pictures = walk() if pictures is None else pictures
    times_ms = times_ms or [40 * index for index in range(len(pictures))]
    path.parent.mkdir(parents=True, exist_ok=True)
    quality = {"crf": "12", "preset": "ultrafast"} if codec.startswith("libx") else {"b": "4M"}
    with av.open(str(path), "w", **opening) as file:
        stream = file.add_stream(codec, 25, options=quality | (options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = pixel_format
        if codec != "mpeg2video":
            stream.time_base = encoder.time_base = Fraction(1, 1000)
        sounds = [file.add_stream(name, 48000, layout="mono") for name in audio]
        if prepare:
            prepare(file, stream)
        for rgb, time_ms in zip(pictures, times_ms, strict=True):
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24" if rgb.shape[2] == 3 else "rgba")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        for number, sound in enumerate(sounds, 1):
            wave = np.sin(np.arange(48 * (times_ms[-1] + 40), dtype=np.float32) * number / 20) / 2
            frame = av.AudioFrame.from_ndarray(wave[None], "flt", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            file.mux([*sound.encode(frame), *sound.encode()])
    return path


def remux(source, target):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0], opaque=True)
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


def read_video(path, pixel_format="rgb24"):
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format=pixel_format) for frame in file.decode(video=0)]


def frame_times(path):
    with av.open(str(path)) as file:
        return [round(frame.time, 3) for frame in file.decode(video=0)]


def assert_walk_hidden(path, frames=8):
    pictures = player.pictures(path)
    assert len(pictures) == len(read_video(path)) == frames
    for index, (rgb, original) in enumerate(zip(pictures, walk(frames), strict=True)):
        assert is_hidden(rgb, nose_at(index % 16)), f"frame {index}"
        assert psnr(rgb[:160, 170:256], original[:, 170:]) > 30


def wait_for(condition, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
