"""Normal components for numbers, which may be rounded or censored."""
