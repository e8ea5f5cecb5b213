"""Feature effects and their heterogeneity, as xarray Datasets."""
