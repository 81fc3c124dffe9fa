import datetime
import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import journals.models.grant
import journals.models.region
import lifecycle.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("lifecycle", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="LimitedUser",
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
            ],
        ),
        migrations.CreateModel(
            name="Region",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=63,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9_.-]*\\Z",
                                "Use letters, digits, '-', '_' and '.', and start with a letter or a digit.",
                            )
                        ],
                    ),
                ),
                ("revision", models.BigIntegerField(default=1, editable=False)),
                (
                    "cluster_id",
                    models.BigIntegerField(default=journals.models.region.new_cluster_id, editable=False),
                ),
                ("history_floor", models.BigIntegerField(default=1, editable=False)),
                ("route_revision", models.BigIntegerField(default=0, editable=False)),
                ("gazette_address", models.CharField(blank=True, max_length=300)),
                ("keys_from", models.CharField(blank=True, max_length=200)),
                ("writable", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Timer",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("lifecycle.transition",),
        ),
        migrations.CreateModel(
            name="Link",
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
                ("linked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("cluster_id", models.CharField(blank=True, max_length=20)),
                ("revision", models.BigIntegerField(default=0)),
                ("synced_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                ("stopped", models.TextField(blank=True)),
                ("offered_cluster_id", models.CharField(blank=True, max_length=20)),
                ("offered_nothing", models.BooleanField(default=False)),
                ("accepted", models.BooleanField(default=False)),
                ("generation", models.UUIDField(default=uuid.uuid4)),
                ("follower", models.CharField(blank=True, max_length=300)),
                ("leased_until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Journal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", lifecycle.fields.ByteOrderedText()),
                ("encoded_spec", models.BinaryField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("deleting", "Deleting"),
                            ("suspended", "Suspended"),
                            ("frozen", "Frozen"),
                            ("active", "Active"),
                        ],
                        max_length=10,
                    ),
                ),
                ("flags_before_delete", models.IntegerField(null=True)),
                ("create_revision", models.BigIntegerField()),
                ("mod_revision", models.BigIntegerField()),
                ("created_at", models.DateTimeField()),
                ("modified_at", models.DateTimeField()),
                ("cluster_revision", models.BigIntegerField(default=0)),
                ("encoded_route", models.BinaryField(default=b"")),
                ("route_revision", models.BigIntegerField(default=0)),
                (
                    "region",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="journals.region",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Intent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("journal", lifecycle.fields.ByteOrderedText()),
                ("batch", models.CharField(max_length=32)),
                ("sent_at", models.DateTimeField()),
                ("expected_revision", models.BigIntegerField()),
                ("encoded_spec", models.BinaryField(null=True)),
                ("flags_before_delete", models.IntegerField(null=True)),
                ("settled_revision", models.BigIntegerField(null=True)),
                ("actor", models.TextField()),
                ("action", models.CharField(max_length=20)),
                ("reason", models.TextField(blank=True)),
                ("operation_id", models.BigIntegerField(null=True)),
                ("modifies", models.BooleanField()),
                (
                    "region",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="journals.region",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "all_regions",
                    models.BooleanField(default=False, help_text="Includes regions that are added later."),
                ),
                (
                    "selector",
                    models.TextField(
                        blank=True,
                        help_text="Empty for every journal in the regions.",
                        validators=[journals.models.grant._validate_selector],
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, to="auth.group"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("regions", models.ManyToManyField(blank=True, to="journals.region")),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField()),
                ("journal", lifecycle.fields.ByteOrderedText()),
                ("create_revision", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                ("action", models.CharField(max_length=20)),
                ("actor", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("operation_id", models.BigIntegerField(null=True)),
                ("encoded_before", models.BinaryField(null=True)),
                ("encoded_after", models.BinaryField(null=True)),
                (
                    "state_before",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("pending", "Pending"),
                            ("deleting", "Deleting"),
                            ("suspended", "Suspended"),
                            ("frozen", "Frozen"),
                            ("active", "Active"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state_after",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("pending", "Pending"),
                            ("deleting", "Deleting"),
                            ("suspended", "Suspended"),
                            ("frozen", "Frozen"),
                            ("active", "Active"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "region",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="journals.region",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.TextField(editable=False)),
                ("scopes", models.TextField(blank=True, editable=False)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("activate", "Activate"),
                            ("freeze", "Freeze"),
                            ("unfreeze", "Unfreeze"),
                            ("suspend", "Suspend"),
                            ("resume", "Resume"),
                            ("update", "Update"),
                            ("hold", "Hold"),
                            ("release", "Release"),
                            ("delete", "Delete"),
                            ("undo", "Undo"),
                        ],
                        max_length=10,
                    ),
                ),
                ("selector", models.TextField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("after", models.DurationField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("grace", models.DurationField(null=True)),
                ("update", models.JSONField(default=dict)),
                ("undoes_revision", models.BigIntegerField(null=True)),
                ("needs_consent", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("previewed", "Previewed"),
                            ("running", "Running"),
                            ("finished", "Finished"),
                            ("stopped", "Stopped"),
                        ],
                        default="previewed",
                        max_length=10,
                    ),
                ),
                ("total", models.IntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                ("position", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                ("created_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="journals.region"
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="undos",
                        to="journals.operation",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Outcome",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "operation_id",
                        "journal",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("journal", lifecycle.fields.ByteOrderedText()),
                ("create_revision", models.BigIntegerField()),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("scheduled", "Scheduled"),
                            ("done", "Done"),
                            ("unchanged", "Unchanged"),
                            ("skipped", "Skipped"),
                            ("refused", "Refused"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_default="waiting",
                        max_length=10,
                    ),
                ),
                ("detail", models.TextField(blank=True, db_default="")),
                (
                    "operation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="journals.operation",
                    ),
                ),
            ],
            options={
                "ordering": ["journal"],
            },
        ),
        migrations.CreateModel(
            name="Policy",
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
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("activate", "Activate"),
                            ("freeze", "Freeze"),
                            ("unfreeze", "Unfreeze"),
                            ("suspend", "Suspend"),
                            ("resume", "Resume"),
                            ("update", "Update"),
                            ("hold", "Hold"),
                            ("release", "Release"),
                            ("delete", "Delete"),
                        ],
                        max_length=10,
                    ),
                ),
                ("after", models.DurationField(default=datetime.timedelta)),
                ("since", models.CharField(default="matched", max_length=70)),
                ("grace", models.DurationField(blank=True, null=True)),
                ("update", models.JSONField(blank=True, default=dict)),
                ("cap", models.IntegerField(default=1000, verbose_name="deletions an hour")),
                ("enabled", models.BooleanField(default=False)),
                ("allow_wildcard", models.BooleanField(default=False)),
                ("generation", models.IntegerField(default=0, editable=False)),
                ("paused_reason", models.TextField(blank=True, editable=False)),
                ("recent_deletions", models.JSONField(default=dict, editable=False)),
                ("allowance", models.IntegerField(default=0, editable=False)),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="journals.region"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "policies",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="PolicyMatch",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "journal", "policy_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("journal", lifecycle.fields.ByteOrderedText()),
                ("create_revision", models.BigIntegerField()),
                ("generation", models.IntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("armed", "Armed"),
                            ("blocked", "Blocked"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("matched_at", models.DateTimeField()),
                ("counts_from", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                (
                    "policy",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="matches",
                        to="journals.policy",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Selector",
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
                ("text", models.TextField(blank=True, verbose_name="selector")),
                ("description", models.TextField(blank=True)),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="journals.region"
                    ),
                ),
            ],
            options={
                "verbose_name": "saved selector",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="policy",
            name="saved_selector",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="policies",
                to="journals.selector",
            ),
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "journal_id",
                        "name",
                        "value",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", lifecycle.fields.ByteOrderedText()),
                ("value", lifecycle.fields.ByteOrderedText()),
                ("journal_name", lifecycle.fields.ByteOrderedText()),
                (
                    "journal",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="journals.journal",
                    ),
                ),
                (
                    "region",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="journals.region",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("region", "name", "value", "journal_name"), name="label_by_value"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="journal",
            index=models.Index(fields=["state", "region", "name"], name="journal_by_state"),
        ),
        migrations.AddIndex(
            model_name="journal",
            index=models.Index(
                condition=models.Q(("route_revision__gt", 0)),
                fields=["region", "route_revision"],
                name="journal_by_route_revision",
            ),
        ),
        migrations.AddConstraint(
            model_name="journal",
            constraint=models.UniqueConstraint(fields=("region", "name"), name="journal_name_in_region"),
        ),
        migrations.AddIndex(
            model_name="intent",
            index=models.Index(fields=["region", "journal"], name="intent_by_journal"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.CheckConstraint(
                condition=models.Q(("user__isnull", True), ("group__isnull", True), _connector="XOR"),
                name="grant_has_one_holder",
                violation_error_message="Choose a user or a group, and not both.",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["region", "revision", "id"], name="change_by_revision"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["journal", "region", "revision"], name="change_by_journal"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("operation_id__isnull", False)),
                fields=["operation_id", "id"],
                name="change_by_operation",
            ),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["state"], name="operation_by_state"),
        ),
        migrations.AddIndex(
            model_name="policymatch",
            index=models.Index(fields=["policy", "journal"], name="match_by_policy"),
        ),
        migrations.AddIndex(
            model_name="policymatch",
            index=models.Index(condition=models.Q(("state", "armed")), fields=["due_at"], name="match_armed"),
        ),
        migrations.AddConstraint(
            model_name="selector",
            constraint=models.UniqueConstraint(fields=("region", "name"), name="selector_name_in_region"),
        ),
        migrations.AddConstraint(
            model_name="policy",
            constraint=models.UniqueConstraint(fields=("region", "name"), name="policy_name_in_region"),
        ),
    ]
