"""From the tables of a database to a graph, after W3C's Direct Mapping."""
