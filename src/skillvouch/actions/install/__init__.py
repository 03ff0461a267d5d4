"""What `add` and `update` share: fetching a skill, judging it in memory, and putting it in place."""
