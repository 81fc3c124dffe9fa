"""A Django project with lifecycle, the stock admin and nothing else of ours."""
