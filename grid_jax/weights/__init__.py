"""Fits the weights of rules and priors, for each relation and direction. Host code only."""
