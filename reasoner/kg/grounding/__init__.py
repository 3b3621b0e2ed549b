"""Where a rule's body holds in a graph, and how often."""
