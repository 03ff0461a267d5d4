"""From a project to verdicts: choosing units, reading them, running the judges, and caching."""
