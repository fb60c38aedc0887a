() => {
  const faults = [];
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("scrolls sideways");
  if (window.ran || document.querySelector("script, img, iframe")) faults.push("text became code");
  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    if (!frame.width) continue;
    const scale = frame.width / svg.viewBox.baseVal.width;
    const labels = [...svg.querySelectorAll("text")].filter((text) => text.textContent.trim());
    // A line's box has some room above and below its letters.
    const boxes = labels.map((label) => {
      const { left, right, top, bottom, height } = label.getBoundingClientRect();
      return { left, right, top: top + 0.15 * height, bottom: bottom - 0.15 * height };
    });
    boxes.forEach((a, at) => {
      const name = labels[at].textContent;
      if (scale * parseFloat(getComputedStyle(labels[at]).fontSize) < 8.2)
        faults.push(`too small: ${name}`);
      if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 || a.bottom > frame.bottom + 1)
        faults.push(`cut off: ${name}`);
      boxes.slice(0, at).forEach((b, other) => {
        if (a.left < b.right - 0.5 && b.left < a.right - 0.5 && a.top < b.bottom && b.top < a.bottom)
          faults.push(`overlap: ${name} | ${labels[other].textContent}`);
      });
    });
  }
  return faults;
}
