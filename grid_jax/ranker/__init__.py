"""Trains the network that corrects the rules, from the facts around a query."""
