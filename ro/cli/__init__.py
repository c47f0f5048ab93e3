"""What people talk to. Only this package imports typer."""
