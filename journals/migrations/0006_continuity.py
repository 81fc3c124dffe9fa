from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def begin_continuity(_: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("ALTER TABLE journals_continuity SET UNLOGGED")
    editor.execute("INSERT INTO journals_continuity (region_id) SELECT id FROM journals_region")


class Migration(migrations.Migration):
    dependencies = [
        ("journals", "0005_submission"),
    ]

    operations = [
        migrations.CreateModel(
            name="Continuity",
            fields=[
                (
                    "region",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="journals.region",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RemovedRegion",
            fields=[
                ("name", models.CharField(max_length=63, primary_key=True, serialize=False)),
                ("revision", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RunPython(begin_continuity, migrations.RunPython.noop),
    ]
