command -v go >/dev/null || system_packages golang-go
