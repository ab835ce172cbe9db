"""Arithmetic that the core calls. No rule or threshold of the method is defined here.

The first line of each public docstring is the kernel's whole contract, and ``tests/kernels``
compares the kernel with that line written plainly. The rest explains how it is made fast.
"""
