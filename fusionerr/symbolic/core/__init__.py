"""The base classes of nodes, and the compiler from an expression to functions of arrays."""
