"""The ecosystems of which ro knows only some file names."""

from ro.ecosystems.base import Ecosystem, command_if_present

ECOSYSTEMS = (
    Ecosystem(
        name="elixir",
        manifests=("mix.exs",),
        detect_test_command=command_if_present("mix.exs", "mix test"),
    ),
    Ecosystem(
        name="ruby",
        manifests=("Gemfile",),
        package_folders=("vendor",),
        test_names=(r".*_spec\.rb",),
        runner_files=(".rspec",),
    ),
    Ecosystem(
        name="php",
        manifests=("composer.json",),
        package_folders=("vendor",),
        test_names=(r".*Tests?\.php",),
        runner_files=("phpunit.xml*",),
    ),
    Ecosystem(name="dotnet", test_names=(r".*Tests?\.cs",)),
    Ecosystem(name="swift", test_names=(r".*Tests?\.swift",)),
)
