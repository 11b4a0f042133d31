#!/usr/bin/env python3
"""Makes the pictures of doc/pictures from the page of a public recording.

It needs Chromium, Pillow, ICLabel's model and the recordings that scripts/fetch-data gets.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

PICTURES = Path(__file__).resolve().parents[1] / "doc" / "pictures"
LABELS = {"brain": 0, "muscle": 1, "eye": 2, "heart": 3}
MARGIN = 8
GLIMPSE = """body > :not(h1, .verdict, pre, .maps, #ic1, #ic2, svg), .verdict ul,
    .maps > :nth-child(n + 19) { display: none } .maps { margin-bottom: 1rem }"""


def photograph(page: Path, style: str, name: str) -> None:
    """Saves what the style leaves visible, without the blank paper around it."""
    styled, shot = page.with_name("styled.html"), page.with_name("shot.png")
    html = page.read_text("utf-8").replace("</style>", f"{style}</style>", 1)
    styled.write_text(html, "utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--hide-scrollbars", "--disable-lcd-text", "--window-size=1040,2000"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", f"--screenshot={shot}"]
    subprocess.run(["chromium", *flags, styled.as_uri()], check=True, capture_output=True)
    image = Image.open(shot).convert("RGB")
    image = ImageOps.expand(image.crop(ImageOps.invert(image).getbbox()), MARGIN, "white")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(PICTURES / name, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudaica", type=Path, help="the program")
    parser.add_argument("shared", type=Path, help="the folder that holds data/eegmmidb")
    arguments = parser.parse_args()
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        runs = [f"S001R{number:02}.edf" for number in range(3, 7)]
        for run in runs:
            Path(folder, run).symlink_to(arguments.shared.resolve() / "data/eegmmidb" / run)
        command = [arguments.cudaica.resolve(), *runs, "-d", "cpu", "-o", "s01"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        page, report = Path(folder, "s01.html"), json.loads(Path(folder, "s01.json").read_bytes())
        photograph(page, GLIMPSE, "page.png")
        for kind, label in LABELS.items():
            hinted = [k for k, hints in enumerate(report["hints"]) if kind in hints]
            _, surest = max((report["labels"][k][label], k) for k in hinted)
            alone = f"body > :not(#ic{surest + 1}, svg) {{ display: none }} .card {{ border: 0 }}"
            photograph(page, alone, f"{kind}.png")


if __name__ == "__main__":
    main()
