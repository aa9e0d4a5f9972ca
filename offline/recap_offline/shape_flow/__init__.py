"""Dense correspondences between curves, and the models built from them."""
