// SVG drawing in a demo's own coordinates, with y upwards: axes, arrows and things to drag.

import { clamp, fixed, set, svg } from "./dom.js";

const KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** `x` and `y` are [low, high]. `margin` is [top, right, bottom, left], in pixels. */
export function createPlane({ label, x, y, width = 320, height = 320, margin = [8, 8, 8, 8] }) {
  const [top, right, bottom, left] = margin;
  const element = svg("svg", {
    viewBox: `0 0 ${width} ${height}`,
    role: "group",
    "aria-label": label,
  });
  const perX = (width - left - right) / (x[1] - x[0]);
  const perY = (height - top - bottom) / (y[1] - y[0]);
  const toPixels = ([a, b]) => [left + (a - x[0]) * perX, top + (y[1] - b) * perY];
  const inside = ([a, b]) => [clamp(a, ...x), clamp(b, ...y)];

  function pointer(event) {
    const box = element.getBoundingClientRect(); // the drawing is as large as fits, in its middle
    const scale = Math.min(box.width / width, box.height / height);
    const across = width / 2 + (event.clientX - box.x - box.width / 2) / scale;
    const down = height / 2 + (event.clientY - box.y - box.height / 2) / scale;
    return [x[0] + (across - left) / perX, y[1] - (down - top) / perY];
  }

  const points = (list) => list.map((point) => toPixels(point).join()).join(" ");

  const line = (list, attributes) =>
    svg("polyline", { points: points(list), fill: "none", ...attributes });

  function text(at, words, attributes) {
    const [a, b] = toPixels(at);
    return svg("text", { x: a, y: b, "text-anchor": "middle", ...attributes }, words);
  }

  function dot(at, radius, attributes) {
    const [cx, cy] = toPixels(at);
    return svg("circle", { cx, cy, r: radius, ...attributes });
  }

  function arrow(from, to, colour, thickness = 2.5) {
    const [[a, b], [c, d]] = [toPixels(from), toPixels(to)];
    const long = Math.hypot(c - a, d - b);
    const head = Math.min(long, 4 + 2.4 * thickness);
    const turn = (Math.atan2(d - b, c - a) * 180) / Math.PI;
    return svg(
      "g",
      { transform: `translate(${a} ${b}) rotate(${turn})` },
      svg("line", { x2: long - head * 0.8, stroke: colour, "stroke-width": thickness }),
      svg("path", { d: `M${long} 0l${-head} ${head / 2}v${-head}z`, fill: colour }),
    );
  }

  /** Grid lines with numbers, and the axes' names in the bottom and left margins. */
  function axes({ xTicks, yTicks, xLabel, yLabel }) {
    const [middleX, middleY] = toPixels([(x[0] + x[1]) / 2, (y[0] + y[1]) / 2]);
    const title = (words, transform) => svg("text", { transform, "text-anchor": "middle" }, words);
    return svg(
      "g",
      { "aria-hidden": "true" },
      xTicks.map((at) => line([[at, y[0]], [at, y[1]]], { class: "grid" })),
      yTicks.map((at) => line([[x[0], at], [x[1], at]], { class: "grid" })),
      xTicks.map((at) => text([at, y[0]], `${at}`, { dy: 16, class: "tick" })),
      yTicks.map((at) =>
        text([x[0], at], `${at}`, { dx: -6, dy: 4, class: "tick", "text-anchor": "end" }),
      ),
      title(xLabel, `translate(${middleX} ${height - 4})`),
      title(yLabel, `translate(13 ${middleY}) rotate(-90)`),
    );
  }

  /**
   * Let a mouse, a finger or the arrow keys move `target`. Make it once, outside `draw`, so that
   * it keeps the focus. `get` gives its [x, y], and `move` is called with the new one, which
   * `limit` keeps on the plane.
   */
  function draggable(target, { label, get, move, step = (x[1] - x[0]) / 60, limit = inside }) {
    let grip = null;
    target.classList.add("draggable");
    // Not every browser honours touch-action on the inside of an SVG.
    target.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    return set(target, {
      tabindex: 0,
      role: "application",
      "aria-label": `${label}. Drag it, or use the arrow keys.`,
      onpointerdown(event) {
        event.preventDefault();
        target.setPointerCapture(event.pointerId);
        target.focus({ preventScroll: true, focusVisible: false });
        grip = pointer(event).map((value, i) => value - get()[i]);
      },
      onpointermove: (event) => grip && move(limit(pointer(event).map((v, i) => v - grip[i]))),
      onlostpointercapture: () => (grip = null),
      onkeydown(event) {
        if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
        event.preventDefault();
        const size = step * (event.shiftKey ? 5 : 1);
        move(limit(get().map((value, i) => value + size * KEYS[event.key][i])));
      },
    });
  }

  /** A draggable ring with a finger-sized target. Call its `place()` in `draw`. */
  function handle({ colour = "currentColor", radius = 7, ...options }) {
    const ring = svg("circle", { r: radius, class: "ring", stroke: colour, fill: colour });
    const target = draggable(svg("g", {}, svg("circle", { r: 20, class: "reach" }), ring), options);
    target.place = () =>
      set(target, {
        transform: `translate(${toPixels(inside(options.get()))})`,
        "aria-description": `at ${options.get().map((value) => fixed(value)).join(", ")}`,
      });
    return target;
  }

  return { element, perX, toPixels, points, line, text, dot, arrow, axes, draggable, handle };
}
