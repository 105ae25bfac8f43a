"""The built-in studies. Each is a TOML file like any user's."""

from pathlib import Path

_HERE = Path(__file__).parent
DEFAULT = _HERE / "default.toml"
CMB_PAPER = _HERE / "cmb-paper.toml"
ICA_PAPER = _HERE / "ica-paper.toml"
SPHERE = _HERE / "sphere.toml"
IMAGES = _HERE / "images.toml"
