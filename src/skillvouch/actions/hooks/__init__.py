"""Installing the gate in an agent, and checking that it is active."""
