"""Installing, updating and removing plugins. ro runs nothing from them."""
