"""The rules of ``docs/method.md``, and the records of their decisions.

Start at `method`, which runs the steps in order:

    0 prepare   1 criterion   2 features   3 regression   4 graph   5 precision   6 gls   7 method

`choice` is the tie rule of steps 2 and 4, and `thresholds` holds every tolerance. `results`,
`trace` and `errors` are what a fit returns or raises. Names imported from `kernels` are plain
arithmetic, and those from `validation` only check and convert arguments.
"""
