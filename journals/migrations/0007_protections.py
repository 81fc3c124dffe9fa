from itertools import groupby
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import lifecycle.fields
from journals.spec.journal_pb2 import JournalSpec

FROZEN = JournalSpec.O_RDONLY


def decoded(encoded: bytes | None) -> JournalSpec:
    return JournalSpec.FromString(bytes(encoded or b""))


def has_hold(spec: JournalSpec) -> bool:
    return any(label.name == "almanac/hold" for label in spec.labels.labels)


def protections(
    spec: JournalSpec, flags_before_delete: int | None, trail: list[Any], since: object
) -> dict[str, Any]:
    """What release 1 knew only from the spec and from history. `trail` has the name's changes, oldest first."""
    found: dict[str, Any] = {}
    if has_hold(spec):
        placed = [
            c for c in trail if has_hold(decoded(c.encoded_after)) and not has_hold(decoded(c.encoded_before))
        ]
        by, reason, at = (
            (placed[-1].actor, placed[-1].reason, placed[-1].at) if placed else ("unknown", "", since)
        )
        found |= {"held_by": by, "hold_reason": reason, "held_at": at}
    if spec.flags == FROZEN and flags_before_delete in (None, FROZEN):
        flags: int | None = 0  # where history has been trimmed, it may have been a freeze
        for change in trail:
            before, after = decoded(change.encoded_before), decoded(change.encoded_after)
            if before.flags != FROZEN == after.flags and change.state_after != "deleting":
                if change.action in ("apply", "mirror"):
                    flags = None
                elif change.encoded_before:
                    flags = before.flags
        found["flags_before_freeze"] = flags
    return found


def store_protections(apps: Any, _: object) -> None:
    Journal, Change = apps.get_model("journals", "Journal"), apps.get_model("journals", "Change")
    for journal in Journal.objects.iterator():
        spec = decoded(journal.encoded_spec)
        if spec.flags == FROZEN or has_hold(spec):
            trail = Change.objects.filter(journal=journal.name, region=journal.region_id).order_by("revision")
            if found := protections(spec, journal.flags_before_delete, list(trail), journal.modified_at):
                Journal.objects.filter(pk=journal.pk).update(**found)


def remember_deleted_journals(apps: Any, _: object) -> None:
    Journal, Change = apps.get_model("journals", "Journal"), apps.get_model("journals", "Change")
    Deleted, Region = apps.get_model("journals", "DeletedJournal"), apps.get_model("journals", "Region")
    for region in Region.objects.all():
        changes = Change.objects.filter(region=region)
        gone = set(changes.filter(state_after="").values_list("journal", flat=True))
        gone.difference_update(Journal.objects.filter(region=region).values_list("name", flat=True))
        rows = []
        for name, group in groupby(changes.order_by("journal", "revision").iterator(), lambda c: c.journal):
            if name not in gone or (trail := list(group))[-1].state_before == "pending":
                continue
            last, spec = trail[-1], decoded(trail[-1].encoded_before)
            if outside_grace := [change for change in trail if change.state_before not in ("", "deleting")]:
                spec.flags = decoded(outside_grace[-1].encoded_before).flags
            is_empty = spec.suspend.level == JournalSpec.Suspend.FULL or not spec.fragment.stores
            rows.append(
                Deleted(
                    region=region,
                    name=name,
                    create_revision=last.create_revision,
                    encoded_spec=spec.SerializeToString(),
                    revision=last.revision,
                    deleted_by=last.actor,
                    reason=last.reason,
                    deleted_at=last.at,
                    left_content=bool(region.gazette_address) and not is_empty,
                    **protections(spec, None, trail, last.at),
                )
            )
        Deleted.objects.bulk_create(rows, batch_size=1000)


def gather_causes(apps: Any, _: object) -> None:
    for intent in apps.get_model("journals", "Intent").objects.filter(settled_revision=None):
        intent.cause = {name: getattr(intent, name) for name in ("actor", "action", "reason", "modifies")}
        intent.cause["operation"] = intent.operation_id
        intent.draft = {"flags_before_delete": intent.flags_before_delete}
        intent.save()


class Migration(migrations.Migration):
    dependencies = [
        ("journals", "0006_continuity"),
    ]

    operations = [
        migrations.AddField(
            model_name="intent",
            name="cause",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="intent",
            name="draft",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="journal",
            name="flags_before_freeze",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="journal",
            name="held_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="journal",
            name="held_by",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="journal",
            name="hold_reason",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="journal",
            name="stored_through",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="journal",
            name="wait_reason",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="journal",
            name="waiting_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="journal",
            name="was_suspended",
            field=models.BooleanField(null=True),
        ),
        migrations.AlterField(
            model_name="operation",
            name="action",
            field=models.CharField(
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
                    ("prune", "Prune"),
                    ("erase", "Erase"),
                    ("undo", "Undo"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="policy",
            name="action",
            field=models.CharField(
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
                    ("prune", "Prune"),
                    ("erase", "Erase"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="DeletedJournal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("flags_before_freeze", models.IntegerField(null=True)),
                ("held_by", models.TextField(null=True)),
                ("hold_reason", models.TextField(null=True)),
                ("held_at", models.DateTimeField(null=True)),
                ("name", lifecycle.fields.ByteOrderedText()),
                ("create_revision", models.BigIntegerField()),
                ("encoded_spec", models.BinaryField()),
                ("revision", models.BigIntegerField()),
                ("deleted_by", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("deleted_at", models.DateTimeField()),
                ("left_content", models.BooleanField()),
                ("is_replaced", models.BooleanField(db_default=False)),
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
            options={
                "indexes": [models.Index(fields=["name", "region"], name="deleted_by_name")],
            },
        ),
        migrations.RunPython(store_protections),
        migrations.RunPython(remember_deleted_journals),
        migrations.RunPython(gather_causes),
        migrations.RemoveField(
            model_name="intent",
            name="action",
        ),
        migrations.RemoveField(
            model_name="intent",
            name="actor",
        ),
        migrations.RemoveField(
            model_name="intent",
            name="flags_before_delete",
        ),
        migrations.RemoveField(
            model_name="intent",
            name="modifies",
        ),
        migrations.RemoveField(
            model_name="intent",
            name="operation_id",
        ),
        migrations.RemoveField(
            model_name="intent",
            name="reason",
        ),
    ]
