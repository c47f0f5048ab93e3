"""What follows a review: `ro review --prove` and `ro review --fix`."""
