// Runs in Chromium for rendering.py, and tells which words of a page show.

// Puts each page in a frame of its own that runs no scripts, one under another.
// Returns their height.
window.showPages = async (pages, width, maxHeight) => {
  document.body.replaceChildren();
  for (const page of pages) {
    const frame = document.createElement("iframe");
    frame.sandbox = "allow-same-origin";
    frame.scrolling = "no";
    frame.style = `display:block; border:0; width:${width}px; height:100px`;
    document.body.append(frame);
    frame.contentDocument.write(page);
    frame.contentDocument.close();
  }
  for (const frame of document.body.children) {
    while (frame.contentDocument.readyState !== "complete") {
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
    const root = frame.contentDocument.scrollingElement ??
                 frame.contentDocument.documentElement;
    frame.style.height = `${Math.min(root.scrollHeight + 20, maxHeight)}px`;
  }
  return document.body.scrollHeight;
};

// The runs of characters between spaces, with their boxes. Those that are too
// small to read are left out. So are those that are clipped or off the page,
// which might take credit for another's ink.
function runsOf(frame) {
  const page = frame.contentDocument;
  const styleOf = (element) => page.defaultView.getComputedStyle(element);
  const isCutOff = (parent, {left, right, top, bottom}) => {
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    if (y < 0 || y > frame.clientHeight) return true;
    for (let outer = parent; outer; outer = outer.parentElement) {
      const {overflow, clip} = styleOf(outer);
      if (overflow === "visible" && clip === "auto") continue;
      const box = outer.getBoundingClientRect();
      if (clip !== "auto" || x < box.left || x > box.right || y < box.top ||
          y > box.bottom) {
        return !page.elementsFromPoint(x, y).includes(parent);
      }
    }
    return false;
  };
  const walker = page.createTreeWalker(page, NodeFilter.SHOW_TEXT);
  const range = page.createRange();
  const runs = [];
  for (let node; (node = walker.nextNode());) {
    if (!(parseFloat(styleOf(node.parentElement).fontSize) >= 3)) continue;
    for (const match of node.data.matchAll(/\S+/g)) {
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      runs.push({
        text: match[0],
        boxes: [...range.getClientRects()].filter(
            (box) => !isCutOff(node.parentElement, box)),
      });
    }
  }
  return runs;
}

// Notes where the words are, and then takes the ink out of them.
window.eraseText = () => {
  window.runs = [...document.body.children].map(runsOf);
  for (const {contentWindow: view} of document.body.children) {
    const sheet = new view.CSSStyleSheet();
    sheet.replaceSync(`* { -webkit-text-fill-color: transparent !important;
                           text-shadow: none !important }
                       text { fill: transparent !important }`);
    view.document.adoptedStyleSheets = [sheet];
  }
};

async function pixelsOf(png) {
  const bytes = Uint8Array.from(atob(png), (c) => c.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes]));
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  const context = canvas.getContext("2d", {willReadFrequently: true});
  context.drawImage(picture, 0, 0);
  return context.getImageData(0, 0, picture.width, picture.height);
}

// The text of each page whose ink made a difference between two screenshots.
window.inkedText = async (withInk, withoutInk) => {
  const [a, b] = [await pixelsOf(withInk), await pixelsOf(withoutInk)];
  const inked = (box, top) => {
    const left = Math.max(0, Math.ceil(box.left));
    const right = Math.min(a.width, Math.floor(box.right));
    for (let y = Math.ceil(top + box.top); y < top + box.bottom; ++y) {
      const row = y * a.width;
      for (let i = 4 * (row + left); i < 4 * (row + right); ++i) {
        if (Math.abs(a.data[i] - b.data[i]) > 20) return true;
      }
    }
    return false;
  };
  return [...document.body.children].map((frame, place) => {
    let text = "";
    let last = null;
    for (const {text: run, boxes} of window.runs[place]) {
      if (!boxes.some((box) => inked(box, frame.offsetTop))) continue;
      const inLine = last && boxes[0].top < last.bottom &&
                     last.top < boxes[0].bottom;
      // An override of direction ends with its line.
      if (last && !inLine) text += "\n";
      const touches = inLine && Math.abs(boxes[0].left - last.right) < 0.5;
      text += touches ? run : ` ${run}`;
      last = boxes.at(-1);
    }
    return text;
  });
};
