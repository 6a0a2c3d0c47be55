"""The `slowframe` command."""
