"""Video through `media` alone, with no analysis, so that these tests are quick."""

from contextlib import closing

from anonymizer.media.source import open_source
from anonymizer.settings import Settings
from tests.player import ffmpeg

H264 = "-c:v libx264 -preset ultrafast -crf 10 -pix_fmt yuv420p"
SECRET = "somewhere-private"


def make(
    path, options="", *, size="64x48", seconds=0.4, rate=25, sounds=(), codec=H264, look="testsrc2="
):
    """A test card, or the picture that `look` describes, and a track for each of `sounds`."""
    inputs = [f"-f lavfi -i '{look}s={size}:r={rate}:d={seconds}'"]
    inputs += [f"-f lavfi -i '{sound}'" for sound in sounds]
    ffmpeg(*inputs, *(f"-map {index}" for index in range(len(inputs))), codec, options, path)
    return path


def tone(pitch, seconds=0.4, rate=48000):
    return f"aevalsrc=0.5*sin(2*PI*{pitch}*t):d={seconds}:s={rate}"


def join(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


def transcode(source, target, *, muted=(), **options):
    """Returns the output, which is beside the source if `target` is a name, and its inventory."""
    target = source.with_name(target) if isinstance(target, str) else target
    with closing(open_source(source, Settings(**options), target)) as video:
        with video.writing(target, 1, muted) as sink:
            for frame in video.frames():
                sink.write(frame)
        return target, video.inventory


def shown(source):
    with closing(open_source(source, Settings())) as video:
        return list(video.frames())
