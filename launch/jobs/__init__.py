"""What a training job needs: its run folder, checkpoints, processes and signals."""
