#!/usr/bin/env python3
from project.cli import main

if __name__ == "__main__":
    main()
