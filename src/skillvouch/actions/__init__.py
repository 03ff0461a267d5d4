"""What a user can do. Each action returns data, and prints nothing."""
