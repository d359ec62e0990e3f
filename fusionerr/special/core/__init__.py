"""Methods that any family may use: arithmetics, quadrature, interpolation and inversion."""
