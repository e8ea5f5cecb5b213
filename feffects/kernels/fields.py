"""The fields of an array of moments. Count and weight stand in the first lane only."""

# YY, YU and UU are weighted sums of products of deviations from the means.
COUNT, WEIGHT, MEAN_Y, MEAN_U, YY, YU, UU = range(7)
N_FIELDS = 7
