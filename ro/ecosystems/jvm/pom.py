"""Grafts what steers the tests from one version of a pom.xml onto another."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# Each child of one of these is taken or left by itself.
_CONTAINERS = {
    *("project", "properties", "dependencies", "profiles"),
    *("build", "pluginManagement", "plugins"),
}
_DESCRIPTIONS = {
    *("groupId", "artifactId", "version", "name", "description", "url", "scm", "developers"),
    *("dependencyManagement", "repositories", "distributionManagement"),
    *("parent", "modules", "subprojects"),
}
_STEERING = (
    r"(?i:(?<!la)test|surefire|failsafe|skip|junit|groups|argLine)|<(packaging|extensions?)>"
)
# Surefire picks its runner by these, and passes over the tests of any other.
_FRAMEWORKS = r"junit|testng|spock|kotest"


def graft(source: bytes, target: bytes) -> bytes:
    if not source:
        return target
    try:
        wanted, project = _parse(source), _parse(target)
        before = _describe(project)
        _graft_children(wanted, project)
        _restore_modules(wanted, project)
        if _describe(project) == before:
            return target
        return bytes(ElementTree.tostring(project, "utf-8"))
    except (ElementTree.ParseError, LookupError, ValueError, RecursionError):
        return source


def _parse(xml: bytes) -> Element:
    project = ElementTree.fromstring(xml)
    namespace = project.tag.rpartition("}")[0].removeprefix("{")
    project.attrib = {name: value for name, value in project.items() if "{" not in name}
    if namespace:
        project.set("xmlns", namespace)
    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
    return project


def _describe(element: Element) -> str:
    """Return an element's content, whatever its layout."""
    inner = "".join(map(_describe, element))
    attributes = "".join(f" {name}={value}" for name, value in sorted(element.items()))
    return f"<{element.tag}{attributes}>{(element.text or '').strip()}{inner}</>"


def _identify(element: Element) -> tuple[str, ...]:
    keys = ("artifactId", "id", "type", "classifier")
    return (element.tag, *(element.findtext(key, "").strip() for key in keys))


def _steers(element: Element) -> bool:
    if element.tag == "dependency":
        return bool(re.search(_FRAMEWORKS, element.findtext("artifactId", "")))
    return element.tag not in _DESCRIPTIONS and bool(re.search(_STEERING, _describe(element)))


def _graft_children(source: Element, target: Element) -> None:
    wanted = {_identify(child): child for child in source}
    children = []
    for own in target:
        other = wanted.pop(_identify(own), None)
        if own.tag in _CONTAINERS:
            _graft_children(Element(own.tag) if other is None else other, own)
            children.append(own)
        elif not (_steers(own) or (other is not None and _steers(other))):
            children.append(own)
        elif other is not None:
            children.append(other)
    for lost in wanted.values():
        if lost.tag in _CONTAINERS:
            container = Element(lost.tag)
            _graft_children(lost, container)
            children += [container] if len(container) else []
        elif _steers(lost):
            children.append(lost)
    target[:] = children


def _restore_modules(source: Element, target: Element) -> None:
    """Put back the modules that were dropped. New ones stay, since the old may need them."""
    for tag in ("modules", "subprojects"):
        present = set(map(_describe, target.iterfind(f"{tag}/*")))
        lost = [each for each in source.iterfind(f"{tag}/*") if _describe(each) not in present]
        if lost:
            container = target.find(tag)
            if container is None:
                container = ElementTree.SubElement(target, tag)
            container.extend(lost)
