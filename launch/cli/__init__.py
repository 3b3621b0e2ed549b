"""What a command reads and prints: flags, progress, results and exit statuses."""
