// The buttons that copy or download a table, a figure or a paragraph.

let statusTimer;
function announce(text) {
  byId("status").textContent = text;
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => byId("status").replaceChildren(), 3000);
}

// `contents` maps each media type to a blob, or to the promise of one.
async function copy(contents) {
  try {
    await navigator.clipboard.write([new ClipboardItem(contents)]);
    announce("Copied.");
  } catch {
    announce("The browser did not allow copying. Use a download button.");
  }
}

function download(name, blob) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// A spreadsheet takes text that starts with one of these signs for a formula.
const asText = (cell) => (/^\s*([=@]|[+-](?![\d.]+%?†?( [[(][^\])]*[\])])?$))/.test(cell) ? `'${cell}` : cell);

function tableContents(table) {
  const rows = [...table.rows].map((row) => [...row.cells].map((cell) => asText(cell.textContent.replace(/\s+/g, " "))));
  const copied = html("table", {}, ...rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell)))));
  return {
    "text/plain": new Blob([rows.map((row) => row.join("\t")).join("\n")], { type: "text/plain" }),
    "text/html": new Blob([copied.outerHTML], { type: "text/html" }),
  };
}

async function unpackedSvg(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

const svgAddress = async (packed) => `data:image/svg+xml,${encodeURIComponent(await unpackedSvg(packed))}`;

async function asPng(packed) {
  const zoom = 2;
  const image = html("img", { src: await svgAddress(packed) });
  await image.decode();
  const canvas = html("canvas", { width: zoom * image.naturalWidth, height: zoom * image.naturalHeight });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}

for (const button of all("[data-copy]")) {
  const part = button.parentElement.parentElement;
  button.hidden = false;
  button.addEventListener("click", () => {
    if (button.dataset.copy === "table") copy(tableContents(part.querySelector("table")));
    else copy({ "text/plain": new Blob([part.querySelector("p").textContent], { type: "text/plain" }) });
  });
}

for (const tools of all("[data-svg]")) {
  const { name, svg: packed } = tools.dataset;
  const actions = {
    "Copy figure": () => copy({ "image/png": asPng(packed) }),
    PNG: async () => download(name.replace(/svg$/, "png"), await asPng(packed)),
    SVG: async () => download(name, new Blob([await unpackedSvg(packed)], { type: "image/svg+xml" })),
  };
  for (const [label, action] of Object.entries(actions)) {
    tools.appendChild(html("button", { type: "button" }, label)).addEventListener("click", action);
  }
}
