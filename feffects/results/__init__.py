"""Building results and computing with them."""
