import { dot, length } from "./capsules.js";
import { fixed, html, svg } from "./dom.js";
import { remember, renderNetworkDemo } from "./network-demo.js";
import { createFigure, createPicker } from "./network-views.js";
import { argmax } from "./network.js";
import { moveOnPaper } from "./paper.js";
import { createPlane } from "./plane.js";
import { principalPlane } from "./principal-plane.js";
import { turn } from "./transforms.js";

const STEP = 10; // degrees between the points of the orbit, as in orbit.py
const COUNT = 360 / STEP;
const CURVES = [
  { name: "Length", key: "lengths", colour: "var(--capsule)", dashes: null },
  { name: "Similarity to upright", key: "similarities", colour: "var(--other)", dashes: "6 4" },
];

export const render = (widget) =>
  renderNetworkDemo(widget, { name: "orbit", label: "The orbit of a turning digit's capsule" }, build);

const cosine = (a, b) => dot(a, b) / (length(a) * length(b)) || 0;

function createOrbitView() {
  const ticks = [-1, -0.5, 0, 0.5, 1];
  const plane = createPlane({
    label: "The orbit, in the plane of its two leading principal components",
    x: [-1, 1],
    y: [-1, 1],
    width: 300,
    height: 290,
    margin: [8, 10, 40, 48],
  });
  const layer = svg("g");
  const names = { xLabel: "across the plane", yLabel: "up the plane" };
  plane.element.append(plane.axes({ xTicks: ticks, yTicks: ticks, ...names }), layer);

  function show({ points }) {
    if (!points) return layer.replaceChildren();
    const [orbit, now] = [points.slice(0, -1), points.at(-1)];
    const look = { stroke: "var(--capsule)", "stroke-width": 2, "stroke-linejoin": "round" };
    layer.replaceChildren(
      plane.line([...orbit.slice(COUNT / 2), orbit[0]], { ...look, "stroke-dasharray": "2 3" }),
      plane.line(orbit.slice(0, COUNT / 2 + 1), look),
      plane.dot(orbit[0], 4, { fill: "var(--paper)", ...look }),
      plane.dot(now, 5.5, { fill: "currentColor", class: "now" }),
    );
  }
  return { element: plane.element, show };
}

function createCurveView() {
  const plane = createPlane({
    label: "The capsule's length, and its similarity to the upright capsule, against the angle",
    x: [0, 360],
    y: [-1, 1],
    width: 300,
    height: 290,
    margin: [8, 14, 40, 48],
  });
  const layer = svg("g");
  const ticks = { xTicks: [0, 90, 180, 270, 360], yTicks: [-1, -0.5, 0, 0.5, 1] };
  const names = { xLabel: "turn (degrees)", yLabel: "length, or cosine similarity" };
  const look = ({ colour, dashes }) => ({ stroke: colour, "stroke-width": 2, "stroke-dasharray": dashes });
  const legend = CURVES.flatMap((curve, n) => {
    const y = -0.73 - 0.16 * n;
    const words = plane.text([50, y], curve.name, { "text-anchor": "start", dy: 4 });
    return [plane.line([[12, y], [42, y]], look(curve)), words];
  });
  plane.element.append(plane.axes({ ...ticks, ...names }), ...legend, layer);

  function show(shown, degrees) {
    const marks = CURVES.flatMap((curve) => {
      const values = shown[curve.key].slice(0, -1);
      if (values.length === COUNT) values.push(values[0]);
      return [
        plane.line(values.map((value, n) => [STEP * n, value]), look(curve)),
        plane.dot([degrees, shown[curve.key].at(-1)], 5.5, { fill: "currentColor" }),
      ];
    });
    layer.replaceChildren(...marks);
  }
  return { element: plane.element, show };
}

function build({ ui, network, examples, paper }) {
  function look(example, degrees) {
    const image = moveOnPaper(examples[example], paper, (upright) => turn(upright, degrees));
    const { outputs, lengths } = network.encode(image).steps.at(-1);
    return { image, outputs, lengths };
  }
  const lookNow = remember(look);
  const orbits = examples.map(() => ({ looks: [], plane: null })); // kept as they are worked out

  const picker = createPicker(examples, (example) => ui.update({ example }));
  const input = createFigure(network.imageShape, "Input");
  const redrawn = network.decode && createFigure(network.imageShape, "Reconstruction");
  const format = (degrees) => `${fixed(degrees, 0)}°`;
  const slider = ui.slider("Turn", "degrees", { min: 0, max: 360, step: 1, format });
  const [orbitView, curveView] = [createOrbitView(), createCurveView()];
  const orbitTitle = html("p", { class: "title" });
  const progress = html("progress", { max: COUNT, "aria-label": "Working out the orbit" });
  const note = html("p", { class: "note" });
  const readout = html("p", { class: "readout", role: "status" });

  ui.root.append(
    html("p", { class: "hint" }, "Pick an image and turn it. The solid dots show where its capsule is now."),
    picker,
    html("div", { class: "stage" }, input, redrawn, slider),
    html(
      "div",
      { class: "panels" },
      html("div", {}, orbitTitle, html("div", { class: "waiting" }, orbitView.element, progress)),
      html("div", {}, html("p", { class: "title" }, "Its length and direction"), curveView.element),
    ),
    note,
    readout,
  );

  /** Show as much of the orbit as there is. Every list ends with the slider's angle. */
  function paint() {
    const [example, degrees] = [ui.get("example"), ui.get("degrees")];
    const [orbit, now] = [orbits[example], lookNow(example, degrees)];
    if (!orbit.looks.length) orbit.looks.push(look(example, 0));
    const followed = argmax(orbit.looks[0].lengths);
    const looks = [...orbit.looks, now];
    const path = looks.map(({ outputs }) => outputs[followed]);
    if (orbit.looks.length === COUNT) orbit.plane ??= principalPlane(path.slice(0, -1));
    const shown = {
      followed: network.classNames[followed],
      prediction: network.classNames[argmax(now.lengths)],
      lengths: looks.map(({ lengths }) => lengths[followed]),
      similarities: path.map((capsule) => cosine(capsule, path[0])),
      points: orbit.plane && path.map(orbit.plane.project),
      share: orbit.plane?.share,
    };
    orbitTitle.textContent = `Orbit of the capsule for ${shown.followed}`;
    orbitView.show(shown);
    curveView.show(shown, degrees);
    Object.assign(progress, { value: orbit.looks.length, hidden: Boolean(orbit.plane) });
    note.textContent =
      "The orbit starts at the ring, and its second half-turn is dotted. " +
      (orbit.plane ? `This plane holds ${fixed(100 * shown.share, 0)}\u00a0% of its variance.` : "");
    return shown;
  }

  // One pass of the network at a time, so that the page answers the slider between passes.
  let latest = 0;
  async function finish(shown) {
    const mine = ++latest;
    const example = ui.get("example");
    const { looks } = orbits[example];
    while (looks.length < COUNT) {
      await new Promise((resume) => setTimeout(resume));
      if (mine !== latest || example !== ui.get("example")) return null; // a later draw took over
      looks.push(look(example, STEP * looks.length));
      shown = paint();
    }
    return shown;
  }

  return () => {
    const shown = paint();
    const { image, outputs, lengths } = lookNow(ui.get("example"), ui.get("degrees"));
    const drawn = network.decode?.(outputs[argmax(lengths)], argmax(lengths));
    picker.show(ui.get("example"));
    input.show(image);
    redrawn?.show(drawn);
    const entry = (name, value) => html("span", {}, `${name}: `, html("b", {}, value));
    readout.replaceChildren(
      entry("Read as", shown.prediction),
      ...CURVES.map(({ name, key }) => entry(name, fixed(shown[key].at(-1)))),
    );
    // The numbers are complete only when the orbit is, so they are given as a promise.
    return finish(shown).then((whole) => whole && { ...whole, reconstruction: drawn ? [...drawn.values] : null });
  };
}
