"""The units that an agent would load, each judged in the project that governs it."""
