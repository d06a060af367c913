"""The few XMP properties that may be kept. Each is a number or a fixed word, never free text."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

type Properties = dict[str, str]
"""By names of the form `{namespace}name`."""

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
GPANO = "{http://ns.google.com/photos/1.0/panorama/}"
EXIF = "{http://ns.adobe.com/exif/1.0/}"
PREFIXES = {GPANO: "GPano", EXIF: "exif"}

PANORAMA = frozenset(
    GPANO + name
    for name in (
        "UsePanoramaViewer",
        "ProjectionType",
        "CroppedAreaImageWidthPixels",
        "CroppedAreaImageHeightPixels",
        "CroppedAreaLeftPixels",
        "CroppedAreaTopPixels",
        "FullPanoWidthPixels",
        "FullPanoHeightPixels",
        "PosePitchDegrees",
        "PoseRollDegrees",
        "InitialViewHeadingDegrees",
        "InitialViewPitchDegrees",
        "InitialViewRollDegrees",
        "InitialHorizontalFOVDegrees",
        "InitialVerticalFOVDegrees",
        "InitialCameraDolly",
    )
)
POSITION = frozenset(
    [GPANO + "PoseHeadingDegrees", EXIF + "GPSTimeStamp"]
    + [EXIF + "GPS" + name for name in ("Latitude", "Longitude", "Altitude", "AltitudeRef")]
    + [EXIF + "GPS" + name for name in ("ImgDirection", "ImgDirectionRef", "Track", "TrackRef")]
)
TIME = frozenset([GPANO + "FirstPhotoDate", GPANO + "LastPhotoDate", EXIF + "DateTimeOriginal"])
ALLOWED = PANORAMA | POSITION | TIME
PLAIN_VALUE = re.compile(r"[-+.,/:0-9eENSWTMZ]{1,40}|(?i:true|false|equirectangular|cylindrical)")
PACKET = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="{}"><rdf:Description rdf:about=""{}>{}</rdf:Description></rdf:RDF>'
    '</x:xmpmeta><?xpacket end="r"?>'
)


def read(packet: bytes) -> tuple[Properties, bool]:
    """The properties that may be kept, and whether the packet says anything else."""
    try:
        stated = dict(_stated(ElementTree.fromstring(packet.strip(b"\0 \t\r\n"))))
    except ElementTree.ParseError, ValueError, LookupError:
        return {}, True
    kept = {k: v for k, v in stated.items() if k in ALLOWED and PLAIN_VALUE.fullmatch(v)}
    return kept, len(kept) < len(stated) or not stated


def write(properties: Properties) -> bytes:
    namespaces, elements = "", ""
    for namespace, prefix in PREFIXES.items():
        namespaces += f' xmlns:{prefix}="{namespace[1:-1]}"'
        for key, value in properties.items():
            if key.startswith(namespace):
                name = f"{prefix}:{key.removeprefix(namespace)}"
                elements += f"<{name}>{value}</{name}>"
    return PACKET.format(RDF[1:-1], namespaces, elements).encode()


def wraps(properties: Properties) -> bool:
    """Whether they describe a panorama whose left and right edges meet."""
    if properties.get(GPANO + "ProjectionType", "").lower() != "equirectangular":
        return False
    try:
        whole = float(properties[GPANO + "FullPanoWidthPixels"])
        return float(properties[GPANO + "CroppedAreaImageWidthPixels"]) >= 0.99 * whole
    except KeyError, ValueError:
        return True  # Viewers take a picture that states no crop for the whole sphere.


def _stated(root: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """A property is an attribute of a description, or an element in it."""
    for description in root.iter(RDF + "Description"):
        yield from ((k, v.strip()) for k, v in description.items() if not k.startswith(RDF))
        yield from ((child.tag, (child.text or "").strip()) for child in description)
