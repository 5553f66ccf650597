"""How the prediction moves with one column or two, and which pairs of columns act together."""
