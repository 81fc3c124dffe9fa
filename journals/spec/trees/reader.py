"""From a tree's text to validated edits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from journals.spec.documents import SPEC_KEYS, read_fields, read_key
from journals.spec.edits import ANY_REVISION, Edit, ValidEdits, check_batch_size, validate_edits
from journals.spec.errors import SpecError, place, show
from journals.spec.fields import LABEL, SUSPEND, build_spec, encode_field
from journals.spec.scalars import read_boolean, read_integer, read_text, unexpected
from journals.spec.trees.lines import line_of_fault
from journals.spec.validation import MAX_LABELS
from journals.spec.yaml_loader import MAX_FILE_BYTES, Children, Mapping, load_yaml

Problem = TypeVar("Problem", bound=Exception)

# Inheritance multiplies: a small file could give a large field to each of very many journals.
MAX_TREE_BYTES = 2**30

_NODE_KEYS = SPEC_KEYS | {"comment", "delete", "revision", "children"}


@dataclass(slots=True)
class _Node:
    """A journal, or with children a directory."""

    name: str
    line: int
    fields: dict[str, bytes]
    delete: bool | None
    revision: int
    children: list["_Node"] | None


@dataclass
class Tree:
    """The journals of one or more files."""

    edits: ValidEdits
    # By journal, where its file has a name.
    files: dict[str, str] = field(default_factory=dict)
    empty_files: list[str] = field(default_factory=list)

    @cached_property
    def lines(self) -> dict[str, int | None]:
        return {edit.name: edit.line for edit in self.edits}

    def located(self, problem: Problem, journal: str) -> Problem:
        """A copy of a journal's problem that says where the journal is written."""
        file, line = self.files.get(journal), self.lines.get(journal)
        located = type(problem).__new__(type(problem), *problem.args)
        vars(located).update(vars(problem), file=file, line=line)
        if not isinstance(problem, SpecError) and (where := place(file, line)):
            located.args = (f"{where}: {problem}",)
        return located


def read_tree(data: bytes | str) -> list[Edit]:
    """The edits of every document in `data`, in the order written."""
    return read_trees([("", data)]).edits


def read_trees(files: Sequence[tuple[str, bytes | str]], *, allow_blank: bool = False) -> Tree:
    """Each file is a name, which may be empty, and a text. A blank file is an error, while `{}` is not."""
    if sum(len(data) for _, data in files) > MAX_FILE_BYTES:
        raise SpecError(f"the files are too large; expected at most {MAX_FILE_BYTES // 2**20} MiB in all")
    tree, reader = Tree(ValidEdits()), _NodeReader()
    for file, data in files:
        try:
            edits = _valid_edits(data, reader, allow_blank)
            _check_distinct(tree, edits)
        except SpecError as error:
            error.file = file or None
            raise
        tree.edits += edits
        if file or len(files) > 1:
            tree.files |= dict.fromkeys([edit.name for edit in edits], file)
        if not edits:
            tree.empty_files.append(file)
    return tree


def _check_distinct(tree: Tree, edits: list[Edit]) -> None:
    for edit in edits if tree.files else ():
        if edit.name in tree.files:
            first = place(tree.files[edit.name], tree.lines[edit.name])
            problem = f"is given twice, first in {first}; expected each journal once"
            raise SpecError(problem, field="name", journal=edit.name, line=edit.line)


def _valid_edits(data: bytes | str, reader: "_NodeReader", allow_blank: bool) -> list[Edit]:
    documents = load_yaml(data, lambda mapping: mapping and reader.read(mapping))
    if not documents and not allow_blank:
        raise SpecError("the file has no journals; expected a journal, or a directory with children")
    # `{}` is how a listing of no journals is written.
    roots = [reader.read(document) for document in documents if document != {}]
    reader.size += sum(_size(root, 0) for root in roots)
    if reader.size > MAX_TREE_BYTES:
        raise SpecError(
            f"the journals are too large; expected at most {MAX_TREE_BYTES // 2**20:,} MiB in all"
        )
    edits = [edit for root in roots for edit in _edits(root, {}, delete=False)]
    try:
        return validate_edits(edits)
    except SpecError as error:
        edit = next(edit for edit in edits if (edit.name, edit.line) == (error.journal, error.line))
        error.line = line_of_fault(data, edit, error.field)
        raise


def _size(node: _Node, inherited: int) -> int:
    """Overridden fields are counted too, which keeps this quick whatever the tree's shape."""
    size = inherited + sum(map(len, node.fields.values()))
    return sum([_size(child, size) for child in node.children]) if node.children else size


def _edits(node: _Node, inherited: dict[str, bytes], delete: bool) -> Iterator[Edit]:
    fields = inherited | node.fields
    if len(fields) > MAX_LABELS and sum(path.startswith(LABEL) for path in fields) > MAX_LABELS:
        problem = f"there are too many labels; expected at most {MAX_LABELS:,}"
        raise SpecError(problem, field="labels", journal=node.name, line=node.line)
    if node.delete is not None:
        delete = node.delete
    if node.children:
        for child in node.children:
            yield from _edits(child, fields, delete)
    else:
        spec = None if delete else build_spec(node.name, b"".join([fields[path] for path in sorted(fields)]))
        yield Edit(node.name, spec, None if node.revision == ANY_REVISION else node.revision, node.line)


class _NodeReader:
    def __init__(self) -> None:
        self.journals = self.size = 0
        self.encode = lru_cache(maxsize=4096)(encode_field)

    def read(self, data: Any) -> _Node:
        if isinstance(data, _Node):
            return data
        if not isinstance(data, Mapping):
            raise unexpected(data, "a journal or a directory, which starts with `name:`")
        name = read_key(data, "name", read_text) or ""
        try:
            fields = read_fields(data, _NODE_KEYS)
            read_key(data, "comment", read_text)
            delete = read_key(data, "delete", read_boolean)
            revision = read_key(data, "revision", read_integer) or 0
        except SpecError as error:
            raise error.locate(journal=name) from None
        children = None
        if not name and "children" not in data:
            raise _misplaced(data, "name", "is missing; expected a journal's name, or a directory's children")
        if not name or name.endswith("/"):
            if revision:
                raise _misplaced(
                    data, "revision", f"{revision} is set on a directory; expected it on each journal"
                )
            children = self._children(data, name)
            fields.pop(SUSPEND, None)  # An offset belongs to one journal, so gazctl never hands it down.
        elif data.get("children") not in (None, []):
            raise _misplaced(
                data, "children", "a journal has none; expected a directory, whose name ends in /"
            )
        else:
            self.journals += 1
            check_batch_size(self.journals)
        encoded = {path: self.encode(path, value) for path, value in fields.items()}
        return _Node(name, data.line, encoded, delete, revision, children)

    def _children(self, data: Mapping, name: str) -> list[_Node]:
        items = data.get("children")
        if not items or not isinstance(items, list):
            kind = "a name that ends in /" if name else "an entry with no name"
            raise _misplaced(
                data, "children", f"{kind} is a directory; expected a list of one or more children"
            )
        children = []
        for index, item in enumerate(items):
            try:
                child = self.read(item)
            except SpecError as error:
                line = items.line_of(index) if isinstance(items, Children) else data.line_of("children")
                raise error.locate(line=line) from None
            if not child.name.startswith(name):
                raise SpecError(
                    f"is outside its directory; expected a name that starts with {show(name)}",
                    field="name",
                    journal=child.name,
                    line=child.line,
                )
            children.append(child)
        return children


def _misplaced(data: Mapping, key: str, problem: str) -> SpecError:
    return SpecError(problem, field=key, journal=data.get("name"), line=data.line_of(key))
