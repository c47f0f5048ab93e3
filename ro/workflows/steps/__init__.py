"""One module for each kind of step, named as in a flow file."""
