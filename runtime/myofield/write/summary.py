"""The report's main numbers as a plain picture, for consoles and viewers that show only images."""

import io
import math
import textwrap
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from myofield.data.reconstruction import Report
from myofield.write.page.overlays import SIDE, Strip

NO_DEVICE = "myofield is not a medical device. Check its outlines against the images."
WIDTH, MARGIN = 768, 28
"""In pixels. A console's segment shows that much without scaling."""
COLUMNS = (MARGIN, 330, 520)
"""Where a number's name, its value and its interval start."""
NOTE_CHARACTERS = 78
"""Of a line that fits the width."""

Row = tuple[str, str, str]


def numbers(report: Report) -> dict[str, tuple[str, float, str]]:
    """The label, value and unit of each main number that the input shows, by its name."""
    pump, wall, es = report.function, report.whole_wall, report.es_phase or 0
    found = {
        "edv_ml": ("EDV", report.edv_ml, "ml"),
        "esv_ml": ("ESV", report.esv_ml, "ml"),
        "ef_percent": ("EF", report.ef_percent, "%"),
        "mass_g": ("Mass", report.mass_g, "g"),
        "stroke_volume_ml": ("Stroke volume", pump.stroke_volume_ml, "ml"),
        "cardiac_output_l_per_min": ("Output", pump.cardiac_output_l_per_min, "l/min"),
        "edv_ml_per_m2": ("EDV, indexed", pump.edv_ml_per_m2, "ml/m2"),
        "mass_g_per_m2": ("Mass, indexed", pump.mass_g_per_m2, "g/m2"),
        "max_thickness_mm": ("Thickest wall", report.max_thickness_mm, "mm"),
        "mitral_descent_mm": ("Mitral descent", report.mitral_descent_mm, "mm"),
    }
    for kind in ("circumferential", "longitudinal", "radial"):
        curve = getattr(wall, f"{kind}_percent")
        found[f"{kind}_percent"] = f"{kind.title()} strain", curve[es] if curve else None, "%"
    return {key: (name, own, unit) for key, (name, own, unit) in found.items() if own is not None}


def text_picture(title: str, rows: Sequence[Row], notes: Sequence[str]) -> Image.Image:
    """White on black, square unless it needs to be taller. It never names the patient."""
    lines = [line for note in (*notes, NO_DEVICE) for line in textwrap.wrap(note, NOTE_CHARACTERS)]
    top = 3 * MARGIN + 32 * len(rows)
    picture = Image.new("L", (WIDTH, max(WIDTH, top + 24 * len(lines) + 2 * MARGIN)))
    pen, (large, usual, small) = ImageDraw.Draw(picture), map(ImageFont.load_default, (30, 24, 17))
    pen.text((MARGIN, MARGIN), title, 255, large)
    for index, row in enumerate(rows):
        for left, text, grey in zip(COLUMNS, row, (255, 255, 190), strict=True):
            pen.text((left, 3 * MARGIN + 32 * index), text, grey, usual)
    for index, line in enumerate(lines):
        pen.text((MARGIN, top + MARGIN + 24 * index), line, 220, small)
    return picture


def summary_picture(report: Report) -> Image.Image:
    """The main numbers with their intervals, and the warnings."""
    rows = [("", "", "90 % interval")] if report.intervals else []
    for key, (name, value, unit) in numbers(report).items():
        ends = getattr(report.intervals, key, None)
        shown = f"{value:.{int(unit == 'l/min')}f} {unit}"
        rows.append((name, shown, "{:.0f} to {:.0f}".format(*ends) if ends else ""))
    return text_picture("Left ventricle", rows, report.warnings)


def montage(strip: Strip) -> Image.Image:
    """A strip's pictures as one, under its caption."""
    across = math.ceil(math.sqrt(len(strip.pictures)))
    picture = Image.new("RGB", (SIDE * across, SIDE * math.ceil(len(strip.pictures) / across)))
    for index, content in enumerate(strip.pictures):
        row, column = divmod(index, across)
        picture.paste(Image.open(io.BytesIO(content)), (SIDE * column, SIDE * row))
    ImageDraw.Draw(picture).text((8, 4), strip.caption, "white", ImageFont.load_default(20))
    return picture
