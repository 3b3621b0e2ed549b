"""What the data obeys: constraints, how they are found, and the facts that break them."""
