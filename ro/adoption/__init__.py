"""Finding what only one host has, for `ro adopt`. `install` makes and keeps the copies."""
