from datetime import timedelta
from sys import intern
from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.utils import timezone

import lifecycle.fields
from journals.spec.journal_pb2 import JournalSpec
from journals.stores.locations import locate


def remember_folders_and_retentions(apps: Any, schema_editor: Any) -> None:
    """From the journals, and from as much history as there still is."""
    Journal, Change = apps.get_model("journals", "Journal"), apps.get_model("journals", "Change")
    Claim, Shortening = apps.get_model("journals", "Claim"), apps.get_model("journals", "Shortening")
    claims, shortenings, since = set(), [], timezone.now() - timedelta(days=1)

    def claim(region: int, created: int, encoded: bytes | None) -> float | None:
        spec = JournalSpec.FromString(bytes(encoded or b""))
        for url in spec.fragment.stores:
            claims.add((region, spec.name, created, intern(url), intern(spec.fragment.path_postfix_template)))
        return max(spec.fragment.retention.ToNanoseconds() / 1e9, 0) or None

    for row in Journal.objects.values_list("region_id", "create_revision", "encoded_spec").iterator():
        claim(*row)
    changes = Change.objects.values_list(
        "region_id", "create_revision", "encoded_before", "encoded_after", "journal", "at"
    )
    for region, created, before, after, name, at in changes.iterator():
        old, new = claim(region, created, before), claim(region, created, after)
        if before and new and at > since and (old is None or new < old):
            shortenings.append(Shortening(region_id=region, journal=name, at=at, seconds_before=old))
    Shortening.objects.bulk_create(shortenings, batch_size=2000)
    while claims:
        Claim.objects.bulk_create(
            Claim(
                region_id=region,
                journal=name,
                create_revision=created,
                url=url,
                postfix_template=template,
                place=locate(url).place_of(name),
                trusted=not locate(url).rewrites(name),
            )
            for region, name, created, url, template in (claims.pop() for _ in range(min(len(claims), 2000)))
        )


class Migration(migrations.Migration):
    dependencies = [
        ("journals", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.TextField(editable=False)),
                ("scopes", models.TextField(blank=True, editable=False)),
                ("action", models.CharField(max_length=10)),
                ("reason", models.TextField(blank=True)),
                ("operation_id", models.BigIntegerField(null=True, unique=True)),
                ("policy", models.TextField(blank=True)),
                ("started_at", models.DateTimeField()),
                ("updated_at", models.DateTimeField()),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="journals.region"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("journal", lifecycle.fields.ByteOrderedText()),
                ("create_revision", models.BigIntegerField()),
                ("url", models.TextField()),
                ("postfix_template", models.TextField(blank=True)),
                ("place", lifecycle.fields.ByteOrderedText()),
                ("trusted", models.BooleanField()),
                (
                    "region",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="journals.region",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["journal", "region"], name="claim_by_journal"),
                    models.Index(fields=["place"], name="claim_by_place"),
                ],
            },
        ),
        migrations.CreateModel(
            name="ReceiptLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("journal", lifecycle.fields.ByteOrderedText()),
                ("create_revision", models.BigIntegerField()),
                ("folders", models.JSONField(default=list)),
                ("begin_offset", models.BigIntegerField(null=True)),
                ("end_offset", models.BigIntegerField(null=True)),
                ("fragments", models.BigIntegerField(default=0)),
                ("bytes", models.BigIntegerField(default=0)),
                ("unconfirmed_fragments", models.BigIntegerField(default=0)),
                ("unconfirmed_bytes", models.BigIntegerField(default=0)),
                ("unconfirmed_through", models.BigIntegerField(default=0)),
                ("remaining_fragments", models.BigIntegerField(null=True)),
                ("remaining_bytes", models.BigIntegerField(null=True)),
                ("notes", models.JSONField(default=list)),
                ("unfinished", models.BooleanField(default=False)),
                (
                    "receipt",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lines",
                        to="journals.receipt",
                    ),
                ),
            ],
            options={
                "ordering": ["journal"],
                "indexes": [
                    models.Index(fields=["journal", "create_revision", "end_offset"], name="line_by_journal"),
                    models.Index(
                        condition=models.Q(("unfinished", True)), fields=["journal"], name="line_unfinished"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("receipt", "journal"), name="line_in_receipt")
                ],
            },
        ),
        migrations.CreateModel(
            name="Shortening",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("journal", lifecycle.fields.ByteOrderedText()),
                ("at", models.DateTimeField()),
                ("seconds_before", models.FloatField(null=True)),
                (
                    "region",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="journals.region",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["journal", "region"], name="shortening_by_journal"),
                    models.Index(fields=["region", "at"], name="shortening_by_time"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Store",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", lifecycle.fields.ByteOrderedText()),
                ("endpoint", models.TextField(blank=True)),
                ("s3_region", models.TextField(blank=True)),
                ("root", models.TextField(blank=True)),
                ("keys_from", models.TextField(blank=True)),
                ("added_by", models.TextField()),
                ("added_at", models.DateTimeField()),
                (
                    "region",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="journals.region"
                    ),
                ),
            ],
            options={
                "ordering": ["url"],
                "constraints": [
                    models.UniqueConstraint(fields=("region", "url"), name="store_url_in_region")
                ],
            },
        ),
        migrations.RunPython(remember_folders_and_retentions, migrations.RunPython.noop),
    ]
