from django.db import migrations, models

import lifecycle.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Pause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scheduler", models.TextField()),
                ("region", models.TextField(null=True)),
                ("handler", models.TextField(blank=True)),
                ("until", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Transition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scheduler", models.TextField()),
                ("key", lifecycle.fields.ByteOrderedText()),
                ("handler", models.TextField()),
                ("arguments", models.JSONField(default=dict)),
                ("region", models.TextField(blank=True)),
                ("group", lifecycle.fields.ByteOrderedText(blank=True)),
                ("due_at", models.DateTimeField(verbose_name="due")),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("reserved", "Reserved"),
                            ("running", "Running"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                    ),
                ),
                ("run_at", models.DateTimeField(verbose_name="next attempt")),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("traceparent", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": ["view", "change"],
                "indexes": [
                    models.Index(fields=["state", "scheduler", "run_at", "id"], name="lifecycle_queue"),
                    models.Index(fields=["region", "due_at"], name="lifecycle_by_region"),
                    models.Index(fields=["group"], name="lifecycle_by_group"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("key", "scheduler"), name="lifecycle_one_per_key")
                ],
            },
        ),
    ]
