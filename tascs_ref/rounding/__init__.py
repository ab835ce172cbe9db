"""Bounds on the rounding error of each quantity of the method: the source of every tolerance.

The model is backward error. A correct implementation is exact for data whose columns are each
perturbed by a few units of roundoff, and first-order perturbation theory propagates that error
through the steps. ``docs/tolerances.md`` derives the bounds and calibrates them.

The values that are bounded are computed here too, without `tascs_ref.kernels`: a fault in a kernel
must not reach both the reference's answer and the value that it is compared with.
"""
