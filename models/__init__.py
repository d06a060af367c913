"""Training of the bundled detectors. Not installed; see README.md in this folder."""
