"""What each journal of a file becomes, given what actions and policies have done to it."""

from collections.abc import Container
from dataclasses import replace

from journals.access.actors import Actor
from journals.catalog import kept
from journals.catalog.applying import decide_edit, leaves_unchanged
from journals.catalog.planning import chunks
from journals.catalog.steps import Draft
from journals.control.files.options import Options
from journals.control.files.reports import Kept
from journals.errors import Conflict
from journals.models import Change, Journal, JournalState, Region
from journals.spec.diff import changes_of
from journals.spec.edits import Edit
from journals.spec.fields import LABEL, SUSPEND, fields_of, spec_of
from journals.spec.labels import HOLD, labels_of
from journals.spec.trees import Tree


class Decisions:
    def __init__(self, region: Region, tree: Tree, options: Options, spared: Container[str]) -> None:
        self.region, self.options, self.spared = region, options, spared
        self.edits = {edit.name: edit for edit in tree.edits}
        self.read_at = Region.objects.values_list("revision", flat=True).get(pk=region.pk)
        self.setters = kept.setters_in(region, list(self.edits))
        # The revisions that a confirmed plan showed.
        self.confirmed: dict[str, int] = {}
        # What `decide` has found, by journal: the fields that it kept, and those that the files agree with.
        self.kept: dict[str, list[Kept]] = {}
        self.agreed: dict[str, list[str]] = {}
        # In the files, but being deleted for some other reason than a prune.
        self.going: set[str] = set()

    def plainly_unchanged(self, actor: Actor) -> set[str]:
        """Most journals of most runs, which need not be loaded and checked to know it."""
        unchanged, unlimited = set(), actor.reaches_all_of(self.region)
        for names in chunks([name for name in self.edits if name not in self.setters]):
            plain = Journal.objects.named(self.region.pk, names).filter(
                held_at=None, flags_before_freeze=None, flags_before_delete=None
            )
            for name, encoded, revision in plain.values_list("name", "encoded_spec", "mod_revision"):
                edit = self.edits[name]
                if (
                    edit.spec is not None
                    and edit.spec.SerializeToString() == encoded
                    and (edit.expected_revision in (None, revision) or self._ignores_revision(edit))
                    and (unlimited or actor.reaches(self.region, name, labels_of(edit.spec)))
                ):
                    unchanged.add(name)
        return unchanged

    def decide(self, name: str, stored: Journal | None) -> Draft | None:
        edit, revision = self.edits[name], stored.mod_revision if stored else 0
        is_deleting = stored is not None and stored.state == JournalState.DELETING
        if self.confirmed.get(name, revision) != revision:
            raise Conflict(name, self.confirmed[name], revision)
        if is_deleting and edit.spec is not None and name not in self.spared:
            self.going.add(name)
        if stored and is_deleting and edit.spec is None and self.options.check:
            return Draft.of(stored)
        # A file that names the journal's revision has seen all that was done to it.
        if edit.expected_revision == revision:
            return decide_edit(edit, stored)
        if self._ignores_revision(edit):
            edit = replace(edit, expected_revision=None)
        if stored:
            edit = self._keeping(edit, stored)
            # Beginning a deletion moved the revision. A prune's files are the truth, run after run.
            is_forgiven = is_deleting if edit.expected_revision else self.options.prune is not None
            if edit.expected_revision is not None and is_forgiven and leaves_unchanged(edit, stored):
                edit = replace(edit, expected_revision=None)
        spares = is_deleting and name in self.spared
        return decide_edit(edit, stored, resumes=self.region.is_linked, spares=spares)

    def kept_fields(self, refused: Container[str]) -> list[Kept]:
        found = [each for name, some in self.kept.items() if name not in refused for each in some]
        frozen_by: dict[str, str] = {}
        for names in chunks([each.journal for each in found if not each.by]):
            changes = Change.objects.filter(region=self.region, journal__any_of=names).order_by("revision")
            freezes = changes.filter(state_after=JournalState.FROZEN, state_before=JournalState.ACTIVE)
            frozen_by.update(freezes.values_list("journal", "actor"))
        return [each._replace(by=each.by or frozen_by.get(each.journal, "a freeze")) for each in found]

    def _ignores_revision(self, edit: Edit) -> bool:
        options = self.options
        return options.check or (edit.expected_revision == 0 and (options.overwrite or options.force))

    def _keeping(self, edit: Edit, stored: Journal) -> Edit:
        name = edit.name
        if stored.mod_revision > self.read_at:  # a plan, and a write to a cluster, take no lock
            self.setters |= {name: {}} | kept.setters_in(self.region, [name])
        setters = {} if self.options.force else self.setters.get(name, {})
        # The write path keeps a freeze and a hold, even from force. They are only reported here.
        protected = {"flags": ""} if stored.flags_before_freeze is not None else {}
        if stored.hold:
            protected[LABEL + HOLD] = stored.hold.by
        if edit.spec is None or not (setters or protected):
            return edit
        wanted, current = fields_of(edit.spec), fields_of(stored.spec)
        differing = {path for path in (*setters, *protected) if wanted.get(path) != current.get(path)}
        if agreed := [path for path in setters if path not in differing]:
            self.agreed[name] = agreed
        if SUSPEND not in wanted:  # the file says nothing of it
            differing.discard(SUSPEND)
        self.kept[name] = [
            Kept(name, change, protected[path] if path in protected else setters[path])
            for path in sorted(differing)
            for change in changes_of(path, current.get(path), wanted.get(path))
        ]
        if not (taken := differing - protected.keys()):
            return edit
        return replace(edit, spec=spec_of(name, wanted | {path: current.get(path) for path in taken}))
