"""A project of two modules, `app` on top of `core`, for Maven or Gradle."""

import os
import shutil
from pathlib import Path

DEBIANS_REPOSITORY = Path("/usr/share/maven-repo")
CALC = "core/src/main/java/calc/Calc.java"
CALC_TEST = "core/src/test/java/calc/CalcTest.java"
APP_TEST = "app/src/test/java/app/AppTest.java"
ADD = "core::calc.CalcTest::add"
TWICE = "app::app.AppTest::twice"
TASK = "add half(n) to Calc"


def calc(add="a + b", **others):
    """The class Calc. Each of the others is a method of one number, `n`."""
    methods = [f"int add(int a, int b) {{ return {add}; }}"]
    methods += [f"double {name}(int n) {{ return {body}; }}" for name, body in others.items()]
    body = "".join(f"    public static {method}\n" for method in methods)
    return f"package calc;\n\npublic class Calc {{\n{body}}}\n"


def checks(name, package="calc", **conditions):
    """A test class with a test for each condition."""
    body = "".join(
        f"    @Test public void {title}() {{ assertTrue({condition}); }}\n"
        for title, condition in conditions.items()
    )
    imports = "import static org.junit.Assert.*;\nimport calc.Calc;\nimport org.junit.Test;\n"
    return f"package {package};\n\n{imports}\npublic class {name} {{\n{body}}}\n"


def core_test(name, **conditions):
    return {f"core/src/test/java/calc/{name}.java": checks(name, **conditions)}


SOURCES = {
    CALC: calc(),
    CALC_TEST: checks("CalcTest", add="Calc.add(1, 2) == 3"),
    APP_TEST: checks("AppTest", "app", twice="Calc.add(2, 2) == 4"),
    ".gitignore": "target/\nbuild/\n.gradle/\n",
}


def dependency(group, name, version):
    fields = f"<groupId>{group}</groupId><artifactId>{name}</artifactId>"
    return f"<dependency>{fields}<version>{version}</version></dependency>"


def plugin(name, version, settings=""):
    fields = f"<artifactId>maven-{name}-plugin</artifactId><version>{version}</version>"
    return f"<plugin>{fields}<configuration>{settings}</configuration></plugin>"


def parent_pom(surefire="", dependencies=""):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>parent</artifactId><version>1</version>
  <packaging>pom</packaging>
  <modules><module>core</module><module>app</module></modules>
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
    <!-- Debian's Surefire idles for ten seconds after each fork. -->
    <forkCount>0</forkCount>
  </properties>
  <dependencies>{dependency("junit", "junit", "4.13.2")}{dependencies}</dependencies>
  <build><plugins>
    {plugin("resources", "3.3.0")}
    {plugin("compiler", "3.10.1")}
    {plugin("surefire", "2.22.3", surefire)}
  </plugins></build>
</project>
"""


def module_pom(name, dependencies=""):
    return f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <parent><groupId>example</groupId><artifactId>parent</artifactId><version>1</version></parent>
  <artifactId>{name}</artifactId>
  <dependencies>{dependencies}</dependencies>
</project>
"""


POMS = {
    "pom.xml": parent_pom(),
    "core/pom.xml": module_pom("core"),
    "app/pom.xml": module_pom("app", dependency("example", "core", "1")),
}
GRADLE_BUILD = """subprojects {
    apply plugin: 'java'
    dependencies {
        testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
    }
}
project(':app') {
    dependencies {
        implementation project(':core')
    }
}
"""
GRADLE_SCRIPTS = {"settings.gradle": "include 'core', 'app'\n", "build.gradle": GRADLE_BUILD}


def make_maven_project(world):
    _set_up_java(world)
    shutil.copytree(
        DEBIANS_REPOSITORY,
        world.home / ".m2/repository",
        copy_function=os.symlink,
    )
    world.write(world.home / ".m2/settings.xml", "<settings><offline>true</offline></settings>")
    world.commit(SOURCES | POMS)


def make_gradle_project(world):
    _set_up_java(world)
    world.commit(SOURCES | GRADLE_SCRIPTS)


def _set_up_java(world):
    # Java takes its home from the user database, not from HOME.
    options = f"-Duser.home={world.home} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
    world.env["JAVA_TOOL_OPTIONS"] = options
