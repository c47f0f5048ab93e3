"""Rules, agents, skills and plugins: finding, reading and choosing them."""
