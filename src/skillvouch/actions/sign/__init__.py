"""`--sign`: an approver's key, what they are shown, and their signatures."""
