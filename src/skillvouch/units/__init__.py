"""Finding units and reading their bytes."""
