"""Installing the gate in an agent, checking that it is active, and moving units out of its way."""
