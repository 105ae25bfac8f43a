"""Hashes everything that a component's results depend on, so that stale ones are never shown."""

import hashlib
import sys
from pathlib import Path

import cloudpickle

from inpaint_core.errors import InpaintError
from inpaint_core.options import options_of
from inpaint_core.registry import create, registry
from inpaint_core.seeds import digest
from inpaint_core.specs import parse_spec


class Fingerprints:
    """Reads each file once, so use a new one for each run."""

    def __init__(self) -> None:
        self._paths: dict[Path, str] = {}
        self._core = self.of_path(Path(__file__).parents[1])

    def of(self, component: object) -> str:
        """Covers its options, the files and methods that they name, and its packages' files."""
        cls: type = type(component)
        parts: list[object] = [self._core, cls.__module__, cls.__qualname__]
        parts += [self._of_package(base.__module__) for base in cls.__mro__[:-1]]
        options = options_of(cls)
        for name in options:
            parts += [name, self._of_value(getattr(component, name))]
        is_importable = getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls
        if vars(component).keys() - options or not is_importable or cls.__module__ == "__main__":
            # State outside options, or a class from a script, whose code the pickle then holds.
            parts.append(hashlib.sha256(cloudpickle.dumps(component)).hexdigest())
        return digest(*parts)

    def _of_value(self, value: object) -> str:
        if isinstance(value, tuple | list):
            return digest(*map(self._of_value, value))
        if isinstance(value, str | Path) and str(value):
            try:
                if isinstance(value, str) and registry().matches("method", parse_spec(value)[0]):
                    return self._of_method(value)
            except InpaintError:
                pass  # not a method's spec
            if Path(value).is_file() or (isinstance(value, Path) and value.is_dir()):
                return self.of_path(Path(value))
        is_plain = isinstance(value, str | Path | int | float | None) or hasattr(value, "dtype")
        return digest(value if is_plain else cloudpickle.dumps(value))

    def _of_method(self, spec: str) -> str:
        return self.of(create("method", spec))

    def _of_package(self, module: str) -> str:
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names or top == "__main__":
            return ""
        package = sys.modules.get(top)
        locations = getattr(package, "__path__", None) or [getattr(package, "__file__", None)]
        return digest(*(self.of_path(Path(location)) for location in locations if location))

    def of_path(self, path: Path) -> str:
        if path not in self._paths:
            if path.is_dir():
                inside = [
                    p for p in sorted(path.iterdir()) if not p.name.startswith((".", "__pyc"))
                ]
                self._paths[path] = digest(*((p.name, self.of_path(p)) for p in inside))
            else:
                with path.open("rb") as file:
                    self._paths[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._paths[path]
