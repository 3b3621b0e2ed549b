"""The commands, and what only a job needs: flags, run folders, checkpoints and progress."""
