"""The engine that answers from the weights of a linear model or a dense network."""
