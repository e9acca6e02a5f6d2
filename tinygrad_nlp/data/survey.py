"""Size limits for an Excel workbook, checked before the calamine library reads its values.

calamine allocates memory for every empty cell up to the last filled one, and for every use of a
shared string. If memory runs out, it ends the process. So this module first counts that cost from
the workbook's XML.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable
from xml.parsers import expat

from tinygrad_nlp.data.entries import Entry, open_bytes, stored_size
from tinygrad_nlp.data.sheet_scan import Attributes, Cell, SheetScan, Unreadable, local_name
from tinygrad_nlp.errors import InputError

MAX_BYTES, MAX_CELLS = 2**30, 2**26  # for a file of any size

# Below those limits, a workbook's budget of bytes and cells grows with the size of its file.
FREE_BYTES, BYTES_PER_BYTE = 2**24, 300
FREE_CELLS, CELLS_PER_BYTE = 2**23, 16
TAG_BYTES = 32  # a tag takes time, however short it is
SHEET_CELLS = 2**12  # and so does a sheet, however small it is

SAVE_AS_CSV = "Save the sheet as CSV (UTF-8)."

# The formats for dates and durations that a workbook need not spell out.
_TIME_FORMATS = {str(number): "d" for number in [*range(14, 23), 45, 47]} | {"46": "[h]"}
_PLAIN_PARTS = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\[\]]*\]|general|;.*')


class Survey:
    """The constructor checks the parts that all sheets share. `check_sheet` checks one sheet."""

    def __init__(self, path: Entry) -> None:
        self.path = path
        with open_bytes(path) as file:
            self.size = stored_size(path)
            self.bytes_left = FREE_BYTES + BYTES_PER_BYTE * self.size
            self.cells_left = FREE_CELLS + CELLS_PER_BYTE * self.size
            self.file = io.BytesIO()
            while block := file.read(2**20):
                self.file.write(block)
                self._check_unpacked(self.file.tell())
        self.archive = zipfile.ZipFile(self.file)
        members = self.archive.infolist()
        self._check_unpacked(sum(member.file_size for member in members))
        self.members = {member.filename.lower().replace("\\", "/"): member for member in members}

        links = self._links("").values()
        main = next((part for part in links if "workbook" in part), "xl/workbook.xml")
        main = main if main in self.members else "xl/workbook.xml"
        self.sheets, self.is_uncalculated = self._sheet_parts(main)
        folder = posixpath.dirname(main)
        self.string_sizes = self._string_sizes(posixpath.join(folder, "sharedstrings.xml"))
        self.formats = self._formats(posixpath.join(folder, "styles.xml"))

    def check_sheet(self, name: str) -> Unreadable:
        """Return a sheet's unreadable cells. Raise if the sheets checked so far are too large."""
        scan = SheetScan(f"{self.path} (sheet {name})", self.string_sizes, self.formats)
        self._parse(self.sheets[name], scan.start, scan.end, scan.text.append)
        self._spend(scan.shared_bytes, "its cells repeat long texts")
        area = scan.last_row * scan.last_column
        if area > (limit := min(self.cells_left, MAX_CELLS)):
            raise InputError(
                f"{scan.source}: it reaches {Cell(scan.last_row, scan.last_column)}, over the "
                f"limit of {limit:,} cells for this file, empty ones included. Delete stray cells "
                "far from the table, or name one sheet with --sheet."
            )
        self.cells_left -= max(area, SHEET_CELLS)
        if self.cells_left < 0:
            raise InputError(f"{self.path}: it has too many sheets. Name one with --sheet.")
        # XlsxWriter, and so pandas, saves 0 for every formula, and asks Excel to calculate them.
        if self.is_uncalculated and not scan.has_results:
            scan.unreadable.formulas += scan.zeros
        return scan.unreadable

    def _check_unpacked(self, size: int) -> None:
        if size > (limit := min(self.bytes_left, MAX_BYTES)):
            raise InputError(
                f"{self.path}: over the limit of {limit:,} bytes, unpacked. {SAVE_AS_CSV}"
            )

    def _spend(self, size: int, cause: str) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise InputError(
                f"{self.path}: {cause}, so reading it would need too much memory for a file of "
                f"{self.size:,} bytes. {SAVE_AS_CSV}"
            )

    def _parse(
        self,
        part: str,
        start: Callable[[str, Attributes], object],
        end: Callable[[str], object] | None = None,
        text: Callable[[str], object] | None = None,
    ) -> None:
        """Call `start` and `end` for each element of a part, and `text` for what lies between."""
        member = self.members[part]
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("a workbook's parts are deflated")
        with self.archive.open(member) as file:
            xml = file.read(member.file_size)
        self._spend(len(xml) + TAG_BYTES * xml.count(b"<"), "its XML is very large when unpacked")
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = start
        parser.EndElementHandler = end
        parser.CharacterDataHandler = text
        parser.EntityDeclHandler = _refuse_entity
        parser.Parse(xml.lstrip(), True)

    def _elements(self, part: str, *names: str) -> list[tuple[str, Attributes]]:
        """The elements with these names, in order. A part that is absent has none."""
        found = []

        def start(tag: str, attributes: Attributes) -> None:
            if local_name(tag) in names:
                plain = {local_name(name): value for name, value in attributes.items()}
                found.append((local_name(tag), plain))

        if part in self.members:
            self._parse(part, start)
        return found

    def _links(self, part: str) -> dict[str, str]:
        """The parts that a part refers to, by their ids."""
        folder, name = posixpath.split(part)
        links = {}
        for _, link in self._elements(posixpath.join(folder, f"_rels/{name}.rels"), "Relationship"):
            target = posixpath.join("/", folder, link["Target"].lower().replace("\\", "/"))
            links[link["Id"]] = posixpath.normpath(target).lstrip("/")
        return links

    def _sheet_parts(self, main: str) -> tuple[dict[str, str], bool]:
        """The part of each sheet, and whether the formulas still wait to be calculated."""
        links, parts, is_uncalculated = self._links(main), dict[str, str](), False
        for tag, attributes in self._elements(main, "sheet", "calcPr"):
            if tag == "calcPr":
                is_uncalculated = attributes.get("fullCalcOnLoad") in ("1", "true")
            else:
                parts.setdefault(attributes["name"], links.get(attributes.get("id", ""), ""))
        if not parts:
            raise ValueError("a workbook has a sheet")
        return parts, is_uncalculated

    def _string_sizes(self, part: str) -> list[int]:
        """A cell may hold the number of a shared string, in place of its text."""
        sizes = [0]  # the first counts what stands before any string

        def start(tag: str, attributes: Attributes) -> None:
            if local_name(tag) == "si":
                sizes.append(0)

        def text(characters: str) -> None:
            sizes[-1] += len(characters.encode())

        if part in self.members:
            self._parse(part, start, text=text)
        return sizes[1:]

    def _formats(self, part: str) -> dict[str, str]:
        """The number format of each style that a cell can have, without its plain text."""
        codes, formats = dict(_TIME_FORMATS), dict[str, str]()
        for tag, attributes in self._elements(part, "numFmt", "cellXfs", "xf"):
            number = attributes.get("numFmtId", "")
            if tag == "numFmt":
                codes[number] = _PLAIN_PARTS.sub("", attributes.get("formatCode", "").lower())
            elif tag == "cellXfs":
                formats.clear()  # the styles before it are not for cells
            else:
                formats[str(len(formats))] = codes.get(number, "")
        return formats


def _refuse_entity(*declaration: object) -> None:
    raise ValueError("a workbook declares no entities, which could expand hugely")
