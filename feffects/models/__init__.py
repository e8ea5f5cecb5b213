"""Getting predictions, slopes and Shapley values out of a model."""
