"""A program as rows of integers, on which every search runs."""
