"""Pure, jitted signal features."""
