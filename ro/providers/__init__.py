"""The CLIs that ro calls: how each is started, and how its output is read. `specs` lists them."""
