"""The base classes of nodes, and the compiler from an expression to functions of arrays.

A node is a sympy function of our own, which stands for a numerically unstable part of a formula.

    node                        the base classes
    dummies, outcomes           the bases of integrals and sums, and of sums over a vote's outcomes
    atoms, step_functions       arrays as arguments, and the functions that jump
    compiler, bindings          evaluation in floats and in logarithms
    precise                     evaluation in mpmath
    complement, cancellation    1 - P and other differences, without loss of digits
    assumptions                 removing the cases that cannot arise
    expansion, zero_test        series and limits
    printing, lambdified        LaTeX, the terminal and `sympy.lambdify`
"""
