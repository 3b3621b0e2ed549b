"""From scores to probabilities: the law, and how it is fitted."""
