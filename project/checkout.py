"""Whether Almanac runs from a checkout or an installed package, and which version it is."""

from pathlib import Path

_ROOT = Path(__file__).parents[1]
CHECKOUT = _ROOT if (_ROOT / "manage.py").exists() and (_ROOT / "pyproject.toml").exists() else None


def version() -> str:
    import tomllib
    from importlib import metadata

    if CHECKOUT:
        return tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    return metadata.version("almanac")
