"""Tables of any width as facts: their numbers, and the types of the columns that are joined."""
