"""The admin: pages over the catalog and the actions, with no rules of their own."""

from journals.admin import routes  # noqa: F401
