// What `check_layout` asks of a page.
() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const box = (element) => element.getBoundingClientRect();
  const name = (element) => `<${element.localName}> ${(element.alt || element.textContent).trim().slice(0, 50)}`;
  const onPaper = () => matchMedia("print").matches;
  const textNodes = () =>
    all("body, body *").flatMap((element) => [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));

  function* cutOff() {
    if (document.documentElement.scrollWidth > innerWidth) yield "the page is too wide";
    for (const element of all("body *:not(input, select, svg *)")) {
      const style = getComputedStyle(element);
      const wide = style.overflowX !== "visible" && element.scrollWidth > element.clientWidth + 1;
      const tall = style.overflowY !== "visible" && element.scrollHeight > element.clientHeight + 1;
      const scrolls = !onPaper() && /auto|scroll/.test(style.overflow);
      if (wide || tall) {
        if (!scrolls || (wide && !element.querySelector("table"))) yield `cut off: ${name(element)}`;
        else if (wide) yield* namesOutOfView(element);
      }
    }
  }

  function* namesOutOfView(scroller) {
    scroller.scrollLeft = scroller.scrollWidth;
    const first = box(scroller.querySelector("tbody tr > :not([colspan])")), frame = box(scroller);
    if (first.left < frame.left - 1) yield `names scroll out of view: ${name(scroller)}`;
    if (first.width > 0.6 * frame.width) yield `names hide the other columns: ${name(scroller)}`;
    scroller.scrollLeft = 0;
  }

  function* illegible() {
    const least = onPaper() ? 7.5 : 9.5;
    for (const image of all("figure img")) {
      // Plots are lettered in 9 points or more.
      const pixels = ((9 / 72) * box(image).width) / image.style.getPropertyValue("--inches");
      if (!(pixels >= least)) yield `too small to read: ${name(image)}`;
    }
    for (const element of new Set(textNodes().map((node) => node.parentElement))) {
      const matrix = element.getScreenCTM?.(), scale = matrix ? Math.hypot(matrix.a, matrix.b) : 1;
      if (parseFloat(getComputedStyle(element).fontSize) * scale < least) yield `too small to read: ${name(element)}`;
    }
  }

  // Lettering that runs off a plot leaves ink on its edge.
  function* croppedPlots() {
    for (const image of all("figure img")) {
      const [width, height] = [image.naturalWidth, image.naturalHeight];
      const canvas = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
      canvas.drawImage(image, 0, 0);
      const edges = [[0, 0, width, 1], [0, height - 1, width, 1], [0, 0, 1, height], [width - 1, 0, 1, height]];
      if (edges.some((edge) => canvas.getImageData(...edge).data.some((level) => level < 200))) yield `cropped: ${name(image.parentElement)}`;
    }
  }

  return {
    faults: () => [...cutOff(), ...illegible(), ...(onPaper() ? [] : croppedPlots())],
    unfoldedContent() {
      for (const part of document.querySelectorAll("details")) part.open = true;
      const forPaper = (element) => !element.closest("nav, .screen-only");
      const text = (element) => element.textContent;
      return {
        texts: textNodes().filter((node) => forPaper(node.parentElement)).map(text),
        headings: all("h1, h2, h3, summary").filter(forPaper).map(text),
        tables: all("table:has(thead):has(tbody tr)").filter((table) => forPaper(table.tHead)).map((table) => [table.tHead, ...table.tBodies[0].rows].map(text)),
      };
    },
  };
}
