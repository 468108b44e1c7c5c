"""Small PDFs, written by hand. A page is 600 by 800 points, and y counts down from its top."""

WIDTH, HEIGHT = 600, 800


def text(words, x=60, y=100, size=12):
    escaped = words.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"0 g BT /F1 {size} Tf {x} {HEIGHT - y} Td ({escaped}) Tj ET\n"


def box(x, y, width, height, colour=(1, 0, 0)):
    return "{} {} {} rg {} {} {} {} re f\n".format(*colour, x, HEIGHT - y - height, width, height)


def pdf(*pages, page_keys="", catalog_keys="", resources="", more=()):
    """Each page is its drawing's commands. The objects in `more` are numbered from 4."""
    first = 4 + len(more)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog_keys}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        *more,
    ]
    for commands in pages:
        own = f"/Resources<</Font<</F1 3 0 R>>{resources}>>/Contents {len(objects) + 2} 0 R"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {WIDTH} {HEIGHT}]{own}{page_keys}>>"
        )
        objects.append(f"<</Length {len(commands)}>>\nstream\n{commands}\nendstream")
    parts, offsets, position = ["%PDF-1.4\n"], [], len("%PDF-1.4\n")
    for number, body in enumerate(objects, 1):
        offsets.append(f"{position:010} 00000 n \n")
        parts.append(f"{number} 0 obj\n{body}\nendobj\n")
        position += len(parts[-1])
    count = len(objects) + 1
    table = f"xref\n0 {count}\n0000000000 65535 f \n{''.join(offsets)}"
    return f"{''.join(parts)}{table}trailer<</Size {count}/Root 1 0 R>>\nstartxref\n{position}\n%%EOF".encode(
        "cp1252"
    )


def picture(image):
    """An object for `more`. Name it in `resources`, and draw it with `placed`."""
    digits = image.convert("L").tobytes().hex() + ">"
    keys = f"/Subtype/Image/Width {image.width}/Height {image.height}/ColorSpace/DeviceGray"
    return f"<<{keys}/BitsPerComponent 8/Filter/ASCIIHexDecode/Length {len(digits)}>>\nstream\n{digits}\nendstream"


def placed(name, x=0, y=0, width=WIDTH, height=HEIGHT):
    return f"q {width} 0 0 {height} {x} {HEIGHT - y - height} cm /{name} Do Q\n"
