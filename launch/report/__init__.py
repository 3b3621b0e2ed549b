"""`report.html`: one page for a run, which needs no other file and no network."""
