"""Numerical checks of the supplement's claims, and counterexamples to its errata.

Run ``python -m theory_checks``. Each module of `claims` and `errata` is one check: its docstring
gives the claim, design, decision rule and control, and its `run_check` records the results in a
`CheckContext`.
"""
