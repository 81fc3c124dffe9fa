"""A linked region: writes go to its cluster first, and the cluster's journals are mirrored."""
