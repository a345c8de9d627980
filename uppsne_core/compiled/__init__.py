"""How kernels are compiled and cached, and the arithmetic that they share."""
