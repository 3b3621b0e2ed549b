"""What a rule is, with its counts and weights, and sets of them."""
