"""The sources of candidate rules that need only the graph, and the queries to train on."""
