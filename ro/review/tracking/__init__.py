"""Following work and findings from one round to the next."""
