"""Adding, updating and removing skills."""
