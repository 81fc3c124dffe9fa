"""gazctl's YAML trees, in which journals inherit fields from the directories above them."""

from journals.spec.trees.reader import read_tree
from journals.spec.trees.writer import write_tree

__all__ = ["read_tree", "write_tree"]
