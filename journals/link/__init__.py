"""Follows Gazette clusters into the catalog."""

from journals.link.service import LinkService

__all__ = ["LinkService"]
