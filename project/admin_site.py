from django.contrib.admin import apps


class AdminConfig(apps.SimpleAdminConfig):
    """Admin modules load with the URLs, so that shell commands and workers start without them."""

    default_site = "project.sites.Site"
