"""One HTML page for a whole model."""
