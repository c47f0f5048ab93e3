# Debian's jars make up a Maven repository, so the tests need no other.
jvm_packages="openjdk-17-jdk-headless maven gradle junit4 libsurefire-java"
jvm_packages+=" libmaven-compiler-plugin-java libmaven-resources-plugin-java"
# shellcheck disable=SC2086
dpkg -s $jvm_packages >/dev/null 2>&1 || system_packages $jvm_packages
