"""`prune`: clearing out the store, the cache and old backups."""
