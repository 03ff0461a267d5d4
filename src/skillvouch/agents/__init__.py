"""The gate inside agents: one file per agent, and the hook they all run."""
