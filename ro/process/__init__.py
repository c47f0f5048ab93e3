"""Child processes that never outlive ro, however it ends."""
