import { fixed, html, set, svg } from "./dom.js";
import { createDemo } from "./ui.js";

const [SIDE, STAMP] = [64, 17];
const [WIDTH, HEIGHT] = [336, 236]; // of the tree
const [ROOT, LEAF] = [52, 18]; // the sides of its small pictures

// A pose is [cos, sin, x, y].
const times = ([c, s, x, y], [d, t, u, v]) => [c * d - s * t, s * d + c * t, x + c * u - s * v, y + s * u + c * v];
const inverse = ([c, s, x, y]) => [c, -s, -c * x - s * y, s * x - c * y].map((n) => n / (c * c + s * s));
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

function fit(vote, mean) {
  const gap = sum(vote.map((n, e) => (e < 2 ? 2 : 1) * (n - mean[e]) ** 2)); // a matrix holds each angle twice
  return (1 + (1.5 ** 2 * gap) / 2) ** -2;
}

/** `FromTheCrowd`, then `read_tree`. An owner of `wholes.length` is no whole. */
function parse(wholes, parts) {
  const share = (support) => Math.min(1, support / wholes[0].length);
  const votes = wholes.map((whole) => parts.map(([type, ...at]) => times(at, inverse(whole[type]))));
  const crowds = votes.map((own) => own.map((vote) => sum(own.map((other) => fit(other, vote)))));
  let means = votes.map((own, j) => own[crowds[j].indexOf(Math.max(...crowds[j]))]);
  let presence = crowds.map((crowd) => share(Math.max(0, ...crowd)));
  let couplings;
  const fitting = () => votes.map((own, j) => own.map((vote) => fit(vote, means[j])));
  for (let iteration = 0; iteration < 3; iteration++) {
    const fits = fitting();
    couplings = parts.map((_, i) => {
      const claims = presence.map((present, j) => fits[j][i] * present ** 2);
      return claims.map((claim) => claim / (0.01 + sum(claims)));
    });
    means = votes.map((own, j) => {
      const weights = own.map((_, i) => couplings[i][j] * fits[j][i]);
      return [0, 1, 2, 3].map((e) => sum(own.map((vote, i) => weights[i] * vote[e])) / (sum(weights) + 1e-8));
    });
    presence = fitting().map((own, j) => share(sum(own.map((f, i) => couplings[i][j] * f))));
  }
  const owners = couplings.map((row) => {
    const j = row.indexOf(Math.max(...row));
    return row[j] > 1 - sum(row) && presence[j] > 0.5 ? j : wholes.length;
  });
  return { presence, couplings, owners };
}

export function render({ model, el }) {
  const ui = createDemo(model, el, { name: "no-labels", label: "Learning with no labels demo" });
  const album = ui.get("album");
  const moments = album.stamps.length;
  const stage = () => Math.min(ui.get("moment"), moments - 1); // of the stamps
  const image = (href, side) => svg("image", { href, x: -side / 2, y: -side / 2, width: side, height: side });
  const black = (side) => svg("rect", { x: -side / 2, y: -side / 2, width: side, height: side, rx: 2, fill: "#000" });
  const at = (x, y, scale, ...children) => svg("g", { transform: `translate(${x} ${y}) scale(${scale})` }, ...children);

  /** The stamps in these poses, with the smaller ones in front. */
  function press(parts) {
    const areas = album.areas[stage()];
    return [...parts]
      .sort(([a], [b]) => areas[b] - areas[a])
      .map(([type, c, s, x, y]) =>
        set(image(album.stamps[stage()][type], STAMP), {
          transform: `matrix(${c} ${-s} ${s} ${c} ${x / album.pixel} ${-y / album.pixel})`,
        }),
      );
  }

  const square = (label) =>
    svg("svg", { viewBox: `${-SIDE / 2} ${-SIDE / 2} ${SIDE} ${SIDE}`, role: "img", "aria-label": label });
  const [original, redrawn] = [square("The picture"), square("The picture, reconstructed with the stamps")];
  const kit = svg("svg", { viewBox: `0 0 ${WIDTH} ${ROOT}`, role: "img", "aria-label": "The six stamps" });
  const tree = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" });
  const column = (j) => (WIDTH * (j + 0.5)) / album.stamps[0].length;

  function drawTree(parts, wholes, { presence, couplings, owners }) {
    let next = 0;
    const colours = presence.map((present) => (present > 0.5 ? `var(--parent-${next++ % 3})` : "var(--muted)"));
    const order = [...parts.keys()].sort((a, b) => (owners[a] ?? 0) - (owners[b] ?? 0));
    const leafAt = (i) => (WIDTH * (order.indexOf(i) + 0.5)) / parts.length;
    const [top, bottom] = [ROOT + 20, HEIGHT - LEAF];
    const middle = (top + bottom) / 2;
    const branches = couplings.flatMap((row, i) =>
      row.map((share, j) =>
        svg("path", {
          d: `M${leafAt(i)} ${bottom}C${leafAt(i)} ${middle} ${column(j)} ${middle} ${column(j)} ${top}`,
          fill: "none",
          stroke: colours[j],
          "stroke-width": 0.5 + 2 * share,
          opacity: share,
        }),
      ),
    );
    const leaves = parts.map(([type, c, s], i) =>
      at(leafAt(i), bottom + LEAF / 2, LEAF / STAMP, black(STAMP), press([[type, c, s, 0, 0]])),
    );
    const roots = wholes.flatMap((whole, j) => [
      at(column(j), ROOT / 2, ROOT / 40, black(40), press(whole.map((relation, type) => [type, ...relation]))),
      svg(
        "text",
        { x: column(j), y: ROOT + 15, "text-anchor": "middle", class: presence[j] > 0.5 ? "present" : "tick" },
        fixed(presence[j]),
      ),
    ]);
    const none = svg("text", { x: WIDTH / 2, y: ROOT, "text-anchor": "middle", class: "tick" }, "No wholes yet");
    tree.replaceChildren(...branches, ...leaves, ...(wholes.length ? roots : [none]));

    // On the redrawing, a spoke from the middle of each whole to each of its parts.
    const spot = (i) => [parts[i][3] / album.pixel, -parts[i][4] / album.pixel];
    return [...wholes.keys()].flatMap((j) => {
      const spots = order.filter((i) => owners[i] === j).map(spot);
      const hub = [0, 1].map((axis) => sum(spots.map((one) => one[axis])) / spots.length);
      const d = spots.map((one) => `M${hub}L${one}`).join("");
      return [svg("path", { d, class: "spoke under" }), svg("path", { d, class: "spoke", stroke: colours[j] })];
    });
  }

  const titled = (title, drawing) => html("div", {}, html("p", { class: "title" }, title), drawing);
  const readout = html("p", { class: "readout", role: "status" });
  const format = (n) => `${n < moments ? "stamps" : "wholes"}, ${(n % moments) + 1} of ${moments}`;
  ui.root.append(
    html(
      "p",
      { class: "hint" },
      "Slide back to the start of training, and come forward a step at a time. " +
        "In the tree, a line is a coupling and a number is a presence.",
    ),
    html(
      "div",
      { class: "panels" },
      html(
        "div",
        {},
        html("div", { class: "pair" }, titled("The picture", original), titled("Reconstructed", redrawn)),
        titled("The stamps", kit),
      ),
      titled("The wholes, and the tree", tree),
    ),
    readout,
    html(
      "div",
      { class: "controls" },
      ui.slider("Training", "moment", { min: 0, max: 2 * moments - 1, step: 1, format }),
      ui.menu("Picture", "picture", album.pictures.map((_, n) => [n, String(n + 1)])),
    ),
  );

  function draw() {
    const parts = album.parts[stage()][ui.get("picture")];
    const wholes = album.wholes[ui.get("moment") - moments] ?? [];
    const found = wholes.length ? parse(wholes, parts) : { presence: [], couplings: [], owners: [] };
    original.replaceChildren(image(album.pictures[ui.get("picture")], SIDE));
    redrawn.replaceChildren(black(SIDE), ...press(parts), ...drawTree(parts, wholes, found));
    kit.replaceChildren(
      ...album.stamps[stage()].map((href, k) => at(column(k), ROOT / 2, ROOT / STAMP, black(STAMP), image(href, STAMP))),
    );

    const many = (n, word) => `${n} ${word}${n === 1 ? "" : "s"}`;
    const joined = found.owners.filter((j) => j < wholes.length);
    const grouped = wholes.length ? `, and gives ${joined.length} of them to ${many(new Set(joined).size, "whole")}` : "";
    const words = `It finds ${many(parts.length, "part")}${grouped}.`;
    if (readout.textContent !== words) readout.textContent = words;
    set(tree, { "aria-label": `The parse tree. ${words}` });
    return { presence: found.presence, owners: found.owners };
  }
  return ui.start(draw);
}
