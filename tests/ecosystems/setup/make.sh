command -v make >/dev/null && command -v cc >/dev/null || system_packages build-essential
