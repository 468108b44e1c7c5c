"""Write a small lease as a PDF, for `make demo` and the README: python scripts/demo_pdf.py FILE"""

import random
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from pdfs import box, pdf, text

CLAUSES = [
    "The tenant shall keep the premises clean and in good repair.",
    "Rent is due on the first working day of each month.",
    "Either party may end this lease with three months' notice in writing.",
    "The landlord shall insure the building, and the tenant its contents.",
    "No wall may be moved or painted without written consent.",
    "The deposit is returned within thirty days of the last day.",
]


def page(number, rng):
    lines = [text(f"{number}.{n + 1}  {rng.choice(CLAUSES)}", y=130 + 26 * n) for n in range(14)]
    return text(f"Lease, part {number}", y=80, size=20) + "".join(lines)


def lease():
    rng = random.Random(0)
    pages = [page(number, rng) for number in range(1, 13)]
    pages[8] += text("Pets are allowed only with the stamp of the house committee.", y=620)
    pages[8] += (
        box(420, 580, 110, 70, (0.1, 0.6, 0.2))
        + box(428, 588, 94, 54, (1, 1, 1))
        + box(436, 596, 78, 38, (0.1, 0.6, 0.2))
    )
    return pdf(*pages)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(lease())
