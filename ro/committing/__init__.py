"""`--commit`: commits a run's own change through the user's git, and leaves their work alone."""
