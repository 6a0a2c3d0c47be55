"""`python -m slowframe` is the `slowframe` command."""

from slowframe.cli.main import main

main()
