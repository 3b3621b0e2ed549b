"""Training the model, and drawing bodies from it."""
