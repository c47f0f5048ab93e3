from ro.cli import flow_lookup

GROUP = "Workflow"

__getattr__ = flow_lookup.when_called("stress")
