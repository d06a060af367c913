"""Makes and reads video with the ffmpeg and ffprobe programs, as a check on PyAV."""

import json
import shlex
import subprocess

import numpy as np

RATE = 8000


def ffmpeg(*arguments, stdin=b""):
    """Strings are split into words, and paths are not."""
    words = [w for a in arguments for w in (shlex.split(a) if isinstance(a, str) else [str(a)])]
    command = ["ffmpeg", "-v", "error", "-y", *words]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def probe(path, *sections):
    command = ["ffprobe", "-v", "error", "-of", "json", *sections, str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def streams(path):
    return probe(path, "-show_streams")["streams"]


def tags(path):
    return {k.lower(): v for k, v in probe(path, "-show_format")["format"].get("tags", {}).items()}


def side_data(path):
    return {r["side_data_type"]: r for r in streams(path)[0].get("side_data_list", [])}


def frame_times(path):
    entries = ("-select_streams", "v:0", "-show_entries", "frame=best_effort_timestamp_time")
    return [float(f["best_effort_timestamp_time"]) for f in probe(path, *entries)["frames"]]


def pictures(path, pixel_format="rgb24", decoder=""):
    """Every frame as it is stored, `(frames, height, width, channels)`."""
    picture = next(stream for stream in streams(path) if stream["codec_type"] == "video")
    output = f"-map 0:v:0 -fps_mode passthrough -pix_fmt {pixel_format} -f rawvideo -"
    channels = {"gray": 1, "rgb24": 3, "rgba": 4}[pixel_format]
    raw = np.frombuffer(ffmpeg(decoder, "-i", path, output), np.uint8)
    return raw.reshape(-1, picture["height"], picture["width"], channels)


def sound(path, track=0):
    """One channel at `RATE`, from the start of the file, with silence where there is a gap."""
    in_time = f"-af aresample={RATE}:async=1:min_hard_comp=0.005:first_pts=0"
    return np.frombuffer(ffmpeg("-i", path, f"-map 0:a:{track} {in_time} -ac 1 -f f32le -"), "<f4")


def loudness(wave, pitch):
    """The amplitude at that pitch in each hundredth of a second."""
    parts = wave[: len(wave) // (RATE // 100) * (RATE // 100)].reshape(-1, RATE // 100)
    return 2 * np.abs((parts * np.exp(2j * np.pi * pitch * np.arange(RATE // 100) / RATE)).mean(1))
