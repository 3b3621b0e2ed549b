"""The experiments of both papers, with their figures beside ours."""
