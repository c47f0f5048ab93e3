"""Plans: their text, their review and approval, and holding code to them."""
