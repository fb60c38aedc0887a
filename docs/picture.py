"""Remakes report.png from the demo's pages. Needs Playwright, and Chromium on PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).with_name("report.png")
SHEET = """
<style>
  body { margin: 0; padding: 28px; display: flex; gap: 24px; background: #dbe4ed; }
  iframe { flex: none; height: 890px; border: 0; border-radius: 12px; }
</style>
<iframe src="review/index.html" width="720" scrolling="no"></iframe>
<iframe src="rules.html" width="720" scrolling="no"></iframe>
<iframe src="actions.html" width="380" scrolling="no"></iframe>
"""

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    subprocess.run([sys.executable, "-m", "orework", "demo", folder], check=True)
    sheet = Path(folder, "sheet.html")
    sheet.write_text(SHEET)
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-lcd-text"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
    tab = browser.new_page(viewport={"width": 1924, "height": 946})
    tab.goto(sheet.as_uri())
    tab.screenshot(path=PICTURE)
Image.open(PICTURE).convert("RGB").quantize(256, kmeans=4).save(PICTURE, optimize=True)
