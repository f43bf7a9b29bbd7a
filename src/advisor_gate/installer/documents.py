"""JSON files that are edited in place, so that all text outside an edit keeps its bytes."""

import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from advisor_gate.base.fast_stdlib import mapping

BOM = "\ufeff"
TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list"}


class Refusal(Exception):
    """Something that the user must put right first. The message gives the cause and the cure."""


def object_in(data: bytes | None) -> dict[str, Any]:
    """Parse a JSON object. Anything else gives an empty one."""
    with contextlib.suppress(ValueError):
        return mapping(json.loads(data or b""))
    return {}


@dataclass
class Element:
    """A JSON value, and where it stands in the text."""

    key: str  # empty in a list
    value: Any
    start: int  # of the key, if there is one
    value_start: int
    end: int


class Document:
    """The text of a file that holds a JSON object. An edit makes earlier Elements stale."""

    def __init__(self, path: Path, data: bytes | None) -> None:
        self.path = path
        try:
            self.text = (data or b"").decode("utf-8")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise Refusal(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        if not self.text.lstrip(BOM).strip():
            self.text = self.text.rstrip() + "{}" + self.newline
        text = self.text
        if text.startswith(BOM):
            # A space in its place keeps the positions in error messages right.
            text = " " + text[1:]
        try:
            json.loads(text, parse_constant=self.refuse_constant)
        except json.JSONDecodeError as error:
            raise self.syntax_refusal(error) from None
        self.require(self.root(), dict, "the file")

    def refuse_constant(self, name: str) -> None:
        """Refuse NaN and Infinity, which Python reads and the client does not."""
        raise self.refusal(self.text.find(name), f"{name} is not JSON")

    def syntax_refusal(self, error: json.JSONDecodeError) -> Refusal:
        """Explain a syntax error, naming the two usual causes in plain words."""
        before, after = self.text[: error.pos].rstrip(), self.text[error.pos :]
        if after.startswith(("//", "/*", "#")):
            return self.refusal(error.pos, "a comment, which JSON does not allow")
        if re.match(r",\s*[]}]", before[-1:] + after) or re.match(r",\s*[]}]", after):
            return self.refusal(len(before) - 1, "a trailing comma, which JSON does not allow")
        return self.refusal(error.pos, f"not valid JSON ({error.msg})")

    def refusal(self, position: int, cause: str) -> Refusal:
        line = self.text.count("\n", 0, position) + 1
        return Refusal(
            f"{self.path}, line {line}: {cause}. "
            "Such a file is not read as written: fix it, then try again."
        )

    def require(self, element: Element | None, kind: type, name: str = "") -> None:
        """Refuse an element that is present but of another type."""
        if element and not isinstance(element.value, kind):
            raise self.refusal(
                element.start, f"{name or json.dumps(element.key)} must be {TYPE_NAMES[kind]}"
            )

    def skip(self, position: int) -> int:
        """Return the first position, from this one on, that is not a space or a separator."""
        while self.text[position] in " \t\r\n,:\ufeff":
            position += 1
        return position

    def element_at(self, start: int, keyed: bool) -> Element:
        """Read the value, or with `keyed` the key and value, that starts at a position."""
        decode = json.JSONDecoder().raw_decode
        key, value_start = "", start
        if keyed:
            key, key_end = decode(self.text, start)
            value_start = self.skip(key_end)
        value, end = decode(self.text, value_start)
        return Element(key, value, start, value_start, end)

    def root(self) -> Element:
        return self.element_at(self.skip(0), keyed=False)

    def children(self, parent: Element | None) -> list[Element]:
        """Return an object's members or a list's items. Anything else has none."""
        found: list[Element] = []
        if parent and isinstance(parent.value, dict | list):
            position = self.skip(parent.value_start + 1)
            while position < parent.end - 1:
                found.append(self.element_at(position, keyed=isinstance(parent.value, dict)))
                position = self.skip(found[-1].end)
        return found

    def find(self, *keys: str, within: Element | None = None) -> Element | None:
        """Follow keys down from the root. Of a repeated key the last counts, as in the client."""
        element: Element | None = within or self.root()
        for key in keys:
            element = {child.key: child for child in self.children(element)}.get(key)
        return element

    def indent_at(self, position: int) -> str:
        """Return the indentation of the line that holds a position."""
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def indent_step(self) -> str | None:
        """Return one level of the file's indentation, or None for a file on one line."""
        members = self.children(self.root())
        if not members:
            return "  "
        if "\n" not in self.text.strip():
            return None
        return self.indent_at(members[0].start) or "  "

    def render(self, value: object, indent: str) -> str:
        """Write a value as JSON in the file's own style, for a line with this indentation."""
        text = json.dumps(value, indent=self.indent_step(), ensure_ascii=False)
        return text.replace("\n", self.newline + indent)

    def splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def replace(self, element: Element, value: object) -> None:
        if element.value != value:
            self.splice(
                element.value_start, element.end, self.render(value, self.indent_at(element.start))
            )

    def add(self, keys: tuple[str, ...], value: object) -> None:
        """Append a value to the list at these keys, creating what is missing on the way."""
        addition: Any = [value]
        while (parent := self.find(*keys)) is None:
            addition = {keys[-1]: addition}
            keys = keys[:-1]
        siblings = self.children(parent)
        if not siblings:
            self.replace(parent, addition)
            return
        last = siblings[-1]
        indent = self.indent_at(last.start)
        if isinstance(addition, dict):
            [(key, inner)] = addition.items()
            member = f"{json.dumps(key)}: {self.render(inner, indent)}"
        else:
            member = self.render(value, indent)
        # The new member gets the same white space before it as the last one has.
        gap = self.text[len(self.text[: last.start].rstrip()) : last.start]
        self.splice(last.end, last.end, "," + gap + member)

    def remove(self, parent: Element, element: Element) -> None:
        """Cut an element out of its object or list, together with one comma."""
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
