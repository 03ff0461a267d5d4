"""Units that this user is writing: their records, and what git says of a change."""
