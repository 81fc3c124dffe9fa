from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


def mark_removed_authors(apps: Any, _: object) -> None:
    """Users who were removed before their names were remembered."""
    timers = apps.get_model("lifecycle", "Transition").objects.filter(scheduler="journals")
    authors = set(timers.values_list("arguments__actor", flat=True).distinct())
    for model in "Policy", "Operation":
        authors.update(apps.get_model("journals", model).objects.values_list("author", flat=True))
    users = set(apps.get_model(settings.AUTH_USER_MODEL).objects.values_list("username", flat=True))
    for name in {str(author) for author in authors if author} - users - {"demo", "cluster"}:
        if ":" not in name:
            apps.get_model("journals", "RemovedUser").objects.create(name=name)


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("journals", "0003_usage"),
        ("knox", "0009_extend_authtoken_field"),
        ("lifecycle", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="GrpcToken",
            fields=[
                ("issuers", models.JSONField()),
                ("key", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("name", models.TextField(blank=True)),
                ("region", models.TextField(blank=True)),
                ("selector", models.TextField(blank=True)),
                ("write", models.BooleanField()),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("revoked", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name": "gRPC token",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RemovedUser",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="TokenOrigin",
            fields=[
                ("issuers", models.JSONField()),
                (
                    "token",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="origin",
                        serialize=False,
                        to="knox.authtoken",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("actor", models.TextField()),
                ("action", models.TextField()),
                ("subject", models.TextField(blank=True)),
                ("region", models.TextField(blank=True)),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "default_permissions": (),
                "indexes": [models.Index(fields=["at"], name="audit_by_time")],
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("issuer", models.TextField()),
                ("subject", models.TextField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject"), name="identity_is_one_user")
                ],
            },
        ),
        migrations.CreateModel(
            name="Route",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.TextField(editable=False)),
                ("scopes", models.TextField(blank=True, editable=False)),
                ("name", models.CharField(max_length=100)),
                ("selector", models.TextField(blank=True)),
                ("events", models.JSONField()),
                ("channel", models.CharField(max_length=100)),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="journals.region"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("region", "name"), name="route_name_in_region")
                ],
            },
        ),
        migrations.RunPython(mark_removed_authors, migrations.RunPython.noop),
    ]
