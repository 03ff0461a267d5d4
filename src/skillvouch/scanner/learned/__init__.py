"""The learned sentence model: it warns about attacks that no rule has the words for, and ranks lines."""
