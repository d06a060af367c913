"""What marks a video as HDR10, 360-degree or stereoscopic, and its colour profile."""

import io
import struct
from dataclasses import dataclass
from typing import NamedTuple, Self

import av
from av.sidedata.sidedata import SideDataContainer
from av.video.stream import VideoStream

EQUIRECTANGULAR, CUBEMAP, EQUIRECTANGULAR_TILE, HALF_EQUIRECTANGULAR = range(4)  # FFmpeg's numbers.
QUARTER_TURN = 1 << 30  # Bounds are 32-bit fractions of the whole panorama.
# Matroska's number for each of FFmpeg's ways of packing two views, left eye first and right first.
STEREO_MODES = {1: (1, 11), 2: (3, 2), 4: (5, 4), 6: (7, 6), 7: (9, 8)}


class Sphere(NamedTuple):
    """FFmpeg's `AVSphericalMapping`. Angles are in 65536ths of a degree."""

    projection: int
    yaw: int
    pitch: int
    roll: int
    left: int
    top: int
    right: int
    bottom: int
    padding: int

    @property
    def is_writable(self) -> bool:
        return self.projection <= HALF_EQUIRECTANGULAR

    @property
    def details(self) -> bytes:
        """The body of the `cbmp` or `equi` box of Spherical Video V2, which Matroska shares."""
        if self.projection == CUBEMAP:
            return struct.pack(">3I", 0, 0, self.padding)
        if self.projection == HALF_EQUIRECTANGULAR:
            return struct.pack(">5I", 0, 0, 0, QUARTER_TURN, QUARTER_TURN)
        return struct.pack(">5I", 0, self.top, self.bottom, self.left, self.right)


@dataclass(frozen=True)
class Marks:
    mastering: tuple[float, ...] | None = None
    """x and y of red, green, blue and white, and then the least and most luminance."""
    light_level: tuple[int, int] | None = None
    sphere: Sphere | None = None
    stereo_mode: int | None = None
    icc_profile: bytes | None = None

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        found = side_data(frame)
        mastering = light_level = sphere = stereo_mode = None
        if record := found.get("MASTERING_DISPLAY_METADATA"):
            terms = struct.unpack_from("20i", record)
            mastering = tuple(n / (d or 1) for n, d in zip(terms[::2], terms[1::2], strict=True))
        if record := found.get("CONTENT_LIGHT_LEVEL"):
            light_level = struct.unpack_from("2I", record)
        if record := found.get("SPHERICAL"):
            sphere = Sphere(*struct.unpack_from("4i5I", record))
        if record := found.get("STEREO3D"):
            packing, flags = struct.unpack_from("2i", record)
            stereo_mode = STEREO_MODES[packing][flags & 1] if packing in STEREO_MODES else None
        profile = found.get("ICC_PROFILE", b"")
        is_rgb = profile[16:20] == b"RGB "  # A grey or CMYK picture is written in colour.
        return cls(mastering, light_level, sphere, stereo_mode, profile if is_rgb else None)

    @property
    def wraps(self) -> bool:
        """Whether the picture's left and right edges meet."""
        return (
            self.sphere is not None
            and self.sphere.projection in (EQUIRECTANGULAR, EQUIRECTANGULAR_TILE)
            and self.sphere.left == self.sphere.right == 0
        )

    @property
    def is_immersive(self) -> bool:
        return bool(self.sphere or self.stereo_mode)

    @property
    def names(self) -> list[str]:
        """As the summary lists them."""
        present = {
            "HDR10 levels": self.mastering or self.light_level,
            "360-degree projection": self.sphere,
            "stereoscopic layout": self.stereo_mode,
            "ICC profile": self.icc_profile,
        }
        return [name for name, value in present.items() if value]

    def put_on(self, stream: VideoStream) -> None:
        """Has the container state them. Call it first: it resets the stream's encoder.

        PyAV can only copy such side data from another stream, along with that stream's codec. So
        the marks are stated in a Matroska header whose one track has no known codec.
        """
        if self.mastering or self.light_level or self.is_immersive:
            with av.open(io.BytesIO(self._matroska_header()), "r", "matroska") as header:
                av.BitStreamFilterContext("null", header.streams[0], stream)

    def _matroska_header(self) -> bytes:
        """The names of the elements are those of RFC 9559."""
        video = _element("b0", 16) + _element("ba", 16)  # PixelWidth, PixelHeight
        if self.stereo_mode:
            video += _element("53b8", self.stereo_mode)
        colour = b""
        if self.light_level:
            colour += _elements("55bc 55bd", self.light_level)  # MaxCLL, MaxFALL
        if self.mastering:
            names = "55d1 55d2 55d3 55d4 55d5 55d6 55d7 55d8 55da 55d9"
            colour += _element("55d0", _elements(names, self.mastering))  # MasteringMetadata
        video += _element("55b0", colour)
        if (sphere := self.sphere) and sphere.is_writable:
            pose = (angle / 65536 for angle in (sphere.yaw, sphere.pitch, sphere.roll))
            values = (2 if sphere.projection == CUBEMAP else 1, sphere.details, *pose)
            video += _element("7670", _elements("7671 7672 7673 7674 7675", values))  # Projection
        # TrackNumber, TrackType, CodecID, Video
        track = _elements("d7 83 86 e0", (1, 1, b"V_NONE", video))
        # Info, Tracks, Cluster
        parts = _element("2ad7b1", 1_000_000), _element("ae", track), _element("e7", 0)
        segment = _elements("1549a966 1654ae6b 1f43b675", parts)
        return _elements("1a45dfa3 18538067", (_element("4282", b"matroska"), segment))


def side_data(frame: av.VideoFrame) -> dict[str, bytes]:
    """`frame.side_data` would tie the frame into a cycle, and so keep its pixels in memory."""
    return {kind.name: bytes(data) for kind, data in SideDataContainer(frame).items()}  # type: ignore[call-arg]


def _element(name: str, value: bytes | int | float) -> bytes:
    if not isinstance(value, bytes):
        value = struct.pack(">d" if isinstance(value, float) else ">Q", value)
    return bytes.fromhex(name) + (1 << 56 | len(value)).to_bytes(8) + value


def _elements(names: str, values: tuple[bytes | int | float, ...]) -> bytes:
    return b"".join(map(_element, names.split(), values, strict=True))
