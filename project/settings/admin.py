"""The admin site."""

from project.settings.web import STATIC_URL

__all__ = ["UNFOLD"]

# Lightness and chroma.
_TEALS = {
    50: (98, 0.015),
    100: (95, 0.035),
    200: (90, 0.06),
    300: (84, 0.09),
    400: (77, 0.11),
    500: (69, 0.11),
    600: (52, 0.09),
    700: (46, 0.08),
    800: (40, 0.07),
    900: (34, 0.055),
    950: (26, 0.04),
}

UNFOLD = {
    "SITE_TITLE": "Almanac",
    "SITE_HEADER": "Almanac",
    "SITE_SUBHEADER": "Gazette journals",
    "SITE_SYMBOL": "auto_stories",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "href": f"{STATIC_URL}almanac/icon.svg"}],
    "COLORS": {"primary": {str(shade): f"oklch({a}% {b} 200)" for shade, (a, b) in _TEALS.items()}},
    "SIDEBAR": {"navigation": "journals.admin.navigation.sidebar"},
}
