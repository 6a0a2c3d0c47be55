"""The `slowframe` command as a plain Hydra app: `python run.py task=interpolate input=a.mp4`."""

from slowframe.cli.main import main

if __name__ == "__main__":
    main()
