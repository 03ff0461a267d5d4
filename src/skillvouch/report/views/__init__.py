"""What particular commands print in a terminal."""
