"""JSON, edited in place: all text outside an edit keeps its bytes."""

import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from advisor_gate.base.fast_stdlib import mapping

TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list"}


class Refusal(Exception):
    """Something that the user must put right first. The message gives the cause and the cure."""


def object_in(data: bytes | None) -> dict[str, Any]:
    """What a file or a reply holds, or nothing."""
    with contextlib.suppress(ValueError):
        return mapping(json.loads(data or b""))
    return {}


@dataclass
class Element:
    """A JSON value and where it stands. `start` includes its key, if it has one."""

    key: str
    value: Any
    start: int
    value_start: int
    end: int


class Document:
    def __init__(self, path: Path, data: bytes | None) -> None:
        self.path = path
        try:
            self.text = (data or b"").decode("utf-8")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise Refusal(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        if not self.text.lstrip("\ufeff").strip():
            self.text = self.text.rstrip() + "{}" + self.newline
        try:
            json.loads(
                self.text.replace("\ufeff", " ", self.text.startswith("\ufeff")),
                parse_constant=self.refuse_constant,
            )
        except json.JSONDecodeError as error:
            raise self.syntax_refusal(error) from None
        self.require(self.root(), dict, "the file")

    def refuse_constant(self, name: str) -> None:
        raise self.refusal(self.text.find(name), f"{name} is not JSON")

    def syntax_refusal(self, error: json.JSONDecodeError) -> Refusal:
        before, after = self.text[: error.pos].rstrip(), self.text[error.pos :]
        if after.startswith(("//", "/*", "#")):
            return self.refusal(error.pos, "a comment, which JSON does not allow")
        if re.match(r",\s*[]}]", before[-1:] + after) or re.match(r",\s*[]}]", after):
            return self.refusal(len(before) - 1, "a trailing comma, which JSON does not allow")
        return self.refusal(error.pos, f"not valid JSON ({error.msg})")

    def refusal(self, position: int, cause: str) -> Refusal:
        line = self.text.count("\n", 0, position) + 1
        return Refusal(
            f"{self.path}, line {line}: {cause}. Such a file is not read as written: fix it, then try again."
        )

    def require(self, element: Element | None, kind: type, name: str = "") -> None:
        if element and not isinstance(element.value, kind):
            raise self.refusal(
                element.start, f"{name or json.dumps(element.key)} must be {TYPE_NAMES[kind]}"
            )

    def skip(self, position: int) -> int:
        while self.text[position] in " \t\r\n,:\ufeff":
            position += 1
        return position

    def element_at(self, start: int, keyed: bool) -> Element:
        key, position = json.JSONDecoder().raw_decode(self.text, start) if keyed else ("", start)
        value, end = json.JSONDecoder().raw_decode(self.text, self.skip(position))
        return Element(key, value, start, self.skip(position), end)

    def root(self) -> Element:
        return self.element_at(self.skip(0), keyed=False)

    def children(self, parent: Element | None) -> list[Element]:
        found: list[Element] = []
        if parent and isinstance(parent.value, (dict, list)):
            position = self.skip(parent.value_start + 1)
            while position < parent.end - 1:
                found.append(self.element_at(position, keyed=isinstance(parent.value, dict)))
                position = self.skip(found[-1].end)
        return found

    def find(self, *keys: str, within: Element | None = None) -> Element | None:
        element: Element | None = within or self.root()
        for key in keys:
            element = next(
                (child for child in reversed(self.children(element)) if child.key == key), None
            )
        return element

    def indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def step(self) -> str | None:
        """One level of the file's indentation; None for a file on one line."""
        members = self.children(self.root())
        if members and "\n" not in self.text.strip():
            return None
        return (members and self.indent_at(members[0].start)) or "  "

    def render(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self.step(), ensure_ascii=False).replace(
            "\n", self.newline + indent
        )

    def splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def replace(self, element: Element, value: object) -> None:
        if element.value != value:
            self.splice(
                element.value_start, element.end, self.render(value, self.indent_at(element.start))
            )

    def add(self, keys: tuple[str, ...], value: object) -> None:
        """Append a value to the list at these keys, creating what is missing on the way."""
        parent, key = self.find(*keys), ""
        while parent is None:
            keys, key, value = keys[:-1], keys[-1], {key: value} if key else [value]
            parent = self.find(*keys)
        siblings = self.children(parent)
        if not siblings:
            return self.replace(parent, {key: value} if key else [value])
        last = siblings[-1]
        gap = self.text[len(self.text[: last.start].rstrip()) : last.start]
        member = (f"{json.dumps(key)}: " if key else "") + self.render(
            value, self.indent_at(last.start)
        )
        return self.splice(last.end, last.end, "," + gap + member)

    def remove(self, parent: Element, element: Element) -> None:
        siblings = self.children(parent)
        index = siblings.index(element)
        if index:
            self.splice(siblings[index - 1].end, element.end, "")
        elif siblings[1:]:
            self.splice(element.start, siblings[1].start, "")
        else:
            self.splice(parent.value_start + 1, parent.end - 1, "")

    def data(self) -> bytes:
        return self.text.encode("utf-8")
