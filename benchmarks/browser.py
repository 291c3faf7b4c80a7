"""A report in headless Chromium. As a command, it makes the README's picture of one."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import typer
from playwright.sync_api import Page, Playwright, sync_playwright

from benchmarks import beating
from myofield import Reconstructor, Subject, write_reconstruction
from myofield_training.generator.motion import random_cycle
from myofield_training.generator.shapes import random_anatomy

SOFTWARE_GL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


@contextmanager
def open_report(playwright: Playwright, folder: Path) -> Iterator[tuple[Page, list[object]]]:
    """The page once it is drawn, and a list of its errors, dialogs and requests for anything."""
    chromium = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=SOFTWARE_GL
    )
    with closing(chromium):
        page = chromium.new_page(viewport={"width": 1290, "height": 900}, offline=True)
        address, troubles = (folder / "report.html").as_uri(), list[object]()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog))
        page.on("request", lambda own: None if own.url == address else troubles.append(own.url))
        page.on("console", lambda own: troubles.append(own.text) if own.type == "error" else None)
        page.goto(address)
        page.wait_for_selector("body[data-ready]", timeout=120_000)
        yield page, troubles


def main(picture: Path = Path("docs/images/report.png"), seed: int = 4) -> None:
    rng = np.random.default_rng(seed)
    study = beating.study_of(random_cycle(rng, random_anatomy(rng, "infarct"), 25))
    result = Reconstructor().reconstruct(
        study.stating(right_ventricle_mm=(200, 0, 50), subject=Subject(68, 176, 81))
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_reconstruction(result, folder)
        with open_report(playwright, Path(folder)) as (page, _):
            page.fill("#phase", str(result.report.es_phase))
            page.select_option("#colour", "circumferential_percent")
            page.screenshot(
                path=picture, full_page=True, clip={"x": 0, "y": 0, "width": 1290, "height": 958}
            )


if __name__ == "__main__":
    typer.run(main)
