"""From candidate rules to their weights."""
