"""Finds constraints by counting, a module for each family of them."""
