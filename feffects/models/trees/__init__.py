"""The tree engine: exact answers from the structure of an ensemble."""
