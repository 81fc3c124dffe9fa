"""A catalog of Gazette journals and their lifecycle."""
