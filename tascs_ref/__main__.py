"""`python -m tascs_ref` is the `tascs-ref` command."""

from tascs_ref.cli import main

main()
