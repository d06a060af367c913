"""The known targets, and the analyser for those that a user chose."""

from anonymizer.analysis.analyser import Analyser
from anonymizer.analysis.detectors.ensemble import PRESETS, Ensemble
from anonymizer.analysis.evidence.calibration import Calibration, calibration_for
from anonymizer.analysis.search import Search
from anonymizer.errors import SettingsError
from anonymizer.settings import Settings
from anonymizer.targets.face import FACES
from anonymizer.targets.plate import PLATES
from anonymizer.targets.target import Target

TARGETS = {target.kind: target for target in (FACES, PLATES)}


def chosen_targets(settings: Settings) -> list[Target]:
    known = {target.name: target for target in TARGETS.values()}
    for name in settings.target_names:
        if name not in known:
            raise SettingsError(f"no target is called {name!r}; choose from {', '.join(known)}")
    return [target for name, target in known.items() if name in settings.target_names]


def load_analyser(settings: Settings) -> Analyser:
    """A user's calibration serves the target whose detectors it names; the rest use their own."""
    path = settings.calibration
    fitted = Calibration.load(path).detectors if path else {}
    targets = chosen_targets(settings)
    ensembles = [
        Ensemble(target.detectors or settings.detectors, settings.models, settings.device, fitted)
        for target in targets
    ]
    for other in TARGETS.values():
        if other not in targets and fitted.keys() & PRESETS.get(other.detectors or "", ()):
            raise SettingsError(f"{path} was fitted for {other.name}; add them to --targets")
    served = max(ensembles, key=lambda ensemble: len(fitted.keys() & ensemble.names))
    searches = []
    for target, ensemble in zip(targets, ensembles, strict=True):
        own = path if ensemble is served else None
        calibration = calibration_for(ensemble.detectors, own, target.calibrations)
        searches.append(Search(target.kind, ensemble, calibration, is_own=bool(own)))
    return Analyser(searches)
