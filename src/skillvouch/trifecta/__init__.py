"""The lethal trifecta: which legs a unit holds, and the guard that keeps them apart."""
