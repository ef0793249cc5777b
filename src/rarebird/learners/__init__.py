"""Training of single models: trees, networks, linear models and neighbour searches."""
