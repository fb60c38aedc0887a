"""`python -m orework` is the `orework` command."""

from orework.cli import main

if __name__ == "__main__":
    main()
