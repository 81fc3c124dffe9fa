"""gazctl's YAML trees, in which journals inherit fields from the directories above them."""

from journals.spec.trees.reader import Tree, read_tree, read_trees
from journals.spec.trees.writer import write_tree

__all__ = ["Tree", "read_tree", "read_trees", "write_tree"]
