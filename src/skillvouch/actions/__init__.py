"""One file per thing a user does. Each returns data, and never prints, asks or exits."""
