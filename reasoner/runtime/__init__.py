"""What any job needs: files, settings, worker processes and the training loop."""
