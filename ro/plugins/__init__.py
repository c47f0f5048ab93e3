"""Installing Agent Skills as plugins, and selecting those for a task. ro runs nothing from them."""
