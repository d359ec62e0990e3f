"""The base classes of nodes, and the compiler from an expression to functions of arrays.

A node is a sympy function of our own, which stands for a numerically unstable part of a formula.

    node                        the base classes
    integrands, outcomes        the bases of integrals and sums, and of sums over a vote's outcomes
    atoms                       arrays and options as arguments
    compiler, bindings          evaluation in floats, in logarithms and in mpmath
    complement, cancellation    1 - P and other differences, without loss of digits
    assumptions                 removing the cases that cannot arise
    expansion, zero_test        series and limits
    printing, lambdified        LaTeX, the terminal and `sympy.lambdify`
"""
