"""Go, tested by `go test`."""

from ro.ecosystems.base import Ecosystem, command_if_present

ECOSYSTEM = Ecosystem(
    name="go",
    manifests=("go.mod",),
    detect_test_command=command_if_present("go.mod", "go test ./..."),
    package_folders=("vendor",),
    load_errors=("build failed",),
)
