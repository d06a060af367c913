"""Other makers' models, fetched only when a user asks for them and always checked."""

import logging
from dataclasses import dataclass
from pathlib import Path

from anonymizer.analysis.detectors.base import digest
from anonymizer.errors import DetectorError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteModel:
    url: str
    sha256: str
    licence: str

    @property
    def filename(self) -> str:
        return self.url.rpartition("/")[2]

    def locate(self, folder: Path | None) -> Path:
        """The verified file in `folder` or, with no folder, in the cache, downloading it once."""
        remedy = f"Save {self.url} in a folder and name that folder with --models."
        try:
            path = folder / self.filename if folder else self._download()
            found = digest(path.read_bytes())
        except (OSError, ValueError) as error:
            raise DetectorError(f"{self.filename} cannot be had: {error}. {remedy}") from error
        if found != self.sha256:
            raise DetectorError(f"{path}: its SHA-256 is {found}, not {self.sha256}. {remedy}")
        return path

    def _download(self) -> Path:
        import pooch

        cache = Path(pooch.os_cache("anonymizer"))
        if not (cache / self.filename).exists():
            log.warning("Downloading %s (%s licence) to %s", self.url, self.licence, cache)
        pooch.get_logger().setLevel(logging.WARNING)
        return Path(pooch.retrieve(self.url, self.sha256, self.filename, cache))
