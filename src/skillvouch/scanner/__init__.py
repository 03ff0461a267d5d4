"""The scan: rules from `patterns/` matched against everything a unit holds."""
