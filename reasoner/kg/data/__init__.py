"""Facts: their names, their splits and their matrices."""
