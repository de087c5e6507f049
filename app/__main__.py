"""`python -m ergocert.app` is the `ergocert` command."""

from ergocert.app.cli import main

if __name__ == "__main__":
    main()
