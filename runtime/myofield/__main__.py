"""`python -m myofield`."""

from myofield.cli import main

if __name__ == "__main__":
    main()
