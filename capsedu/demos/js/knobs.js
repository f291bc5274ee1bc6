import { clamp, fixed, html, set } from "./dom.js";
import { remember, renderNetworkDemo } from "./network-demo.js";
import { createFigure, createPicker } from "./network-views.js";
import { argmax, range } from "./network.js";
import { turn } from "./transforms.js";

const ANGLES = { min: -45, max: 45 }; // as in capsedu/datasets/factors.py
const SCALES = { min: 0.7, max: 1.4 };
const LEAST_REACH = 0.05; // of the chart, which otherwise reaches as far as the sliders do

const signed = (value, digits) => (value > 0 ? "+" : "") + fixed(value, digits);

export const render = (widget) =>
  renderNetworkDemo(widget, { name: "knobs", label: "Knobs demo" }, build);

function build({ ui, network, examples }) {
  const encode = (image) => network.encode(image).steps.at(-1);
  const readUpright = remember((example) => {
    const { outputs, lengths } = encode(examples[example]);
    return { parent: argmax(lengths), upright: outputs[argmax(lengths)] };
  });

  const picker = createPicker(examples, (example) => ui.update({ example }));
  const figures = ["Original", "Reconstruction", "Really turned and scaled"].map((caption) =>
    createFigure(network.imageShape, caption),
  );
  const chart = createChart(network.dim);
  const readout = html("p", { class: "readout", role: "status" });

  ui.root.append(
    html(
      "p",
      { class: "hint" },
      "Pick an image. Each knob moves one number of its capsule, and the decoder draws the result. ",
      "It never sees the picture on the right.",
    ),
    picker,
    html("div", { class: "figures" }, figures),
    html(
      "div",
      { class: "controls" },
      ui.slider("Rotation knob", "degrees", { ...ANGLES, step: 1, format: (v) => `${signed(v, 0)}°` }),
      ui.slider("Scale knob", "scale", { ...SCALES, step: 0.01, format: (v) => `×${fixed(v)}` }),
      ui.button("Reset", () => ui.update({ degrees: 0, scale: 1 })),
    ),
    chart.element,
    readout,
  );

  return () => {
    const [example, degrees, scale, gains] = ["example", "degrees", "scale", "gains"].map(ui.get);
    const offsetsFor = (degrees, scale) =>
      range(network.dim).map((d) => [gains[0] * degrees, gains[1] * (scale - 1)][d] ?? 0);
    const { parent, upright } = readUpright(example);
    const offsets = offsetsFor(degrees, scale);
    const drawn = network.decode(upright.map((value, d) => value + offsets[d]), parent);
    const real = turn(examples[example], degrees, scale);
    const read = encode(real).outputs[parent];
    const changes = read.map((value, d) => value - upright[d]);
    const lengths = [upright, read].map(network.lengthOf);
    const prediction = network.classNames[parent];
    const furthest = Math.max(...offsetsFor(ANGLES.max, SCALES.max).map(Math.abs));

    picker.show(example);
    [examples[example], drawn, real].forEach((image, n) => figures[n].show(image));
    chart.show([offsets, changes], Math.max(furthest, LEAST_REACH));
    readout.replaceChildren(
      html("span", {}, "Longest capsule: ", html("b", {}, prediction), `, at ${fixed(lengths[0])}`),
      html("span", {}, "Its length in the picture on the right: ", html("b", {}, fixed(lengths[1]))),
    );
    return { prediction, real: [...real.values], drawn: [...drawn.values], offsets, changes, lengths };
  };
}

/** Two bars for each dimension: how far the knobs moved it, and how far the real image does. */
function createChart(dim) {
  const kinds = [["set", "set by the knobs"], ["read", "read from the picture on the right"]];
  const bars = kinds.map(([kind]) => range(dim).map(() => html("span", { class: kind })));
  const [top, bottom] = [html("span"), html("span")];
  const plot = html(
    "div",
    { class: "plot", role: "img", style: `--columns: ${dim}` },
    html("div", { class: "axis note" }, top, html("span", {}, "0"), bottom),
    range(dim).map((d) => html("div", { class: "pair" }, bars.map((list) => list[d]))),
    html("span"),
    range(dim).map((d) => html("span", { class: "note" }, `${d}`)),
  );
  const key = kinds.map(([kind, words]) => html("span", {}, html("i", { class: kind }), words));
  const element = html(
    "div",
    { class: "chart" },
    html("p", { class: "title" }, "Change in each dimension of the capsule"),
    html("p", { class: "key note" }, key),
    plot,
  );

  function show(values, reach) {
    [top.textContent, bottom.textContent] = [signed(reach, 2), signed(-reach, 2)];
    bars.forEach((list, n) =>
      list.forEach((bar, d) => {
        const height = 50 * clamp(values[n][d] / reach, -1, 1);
        Object.assign(bar.style, { height: `${Math.abs(height)}%`, top: `${50 - Math.max(height, 0)}%` });
      }),
    );
    const [rotation, scale, ...rest] = values[1];
    const label =
      `The real image moves dimension 0 by ${fixed(rotation)}, dimension 1 by ${fixed(scale)}, ` +
      `and no other by more than ${fixed(Math.max(...rest.map(Math.abs)))}`;
    set(plot, { "aria-label": label });
  }
  return { element, show };
}
