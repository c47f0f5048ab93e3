"""Java and Kotlin, built by Maven or Gradle."""

from ro.ecosystems.base import Ecosystem, command_if_present

ECOSYSTEM = Ecosystem(
    name="jvm",
    manifests=("pom.xml", "build.gradle", "build.gradle.kts"),
    detect_test_command=command_if_present("pom.xml", "mvn test"),
    test_names=(r".*Tests?\.(java|kt)",),
)
