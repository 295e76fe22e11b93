"""Optional dependencies, which come with an extra of the package."""

from importlib.util import find_spec

from pitwi.errors import PitwiError


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Raise a `PitwiError` that names `pitwi[extra]` unless these top-level modules are installed. None is imported."""
    if not all(map(find_spec, modules)):
        raise PitwiError(f"{feature} needs the extra pitwi[{extra}]: pip install 'pitwi[{extra}]'")
