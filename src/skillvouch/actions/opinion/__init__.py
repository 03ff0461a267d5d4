"""A second opinion from a language model, for `--judge`. It can add warnings, and nothing else."""
