import { fixed, html, set, svg } from "./dom.js";
import { CHILDREN, GRID, PARENTS } from "./routing-cast.js";
import { createChildren } from "./routing-children.js";
import { chosen, METHODS } from "./routing-methods.js";
import { createGlide } from "./routing-motion.js";
import { createParent } from "./routing-parent.js";
import { picture } from "./routing-picture.js";
import { createScenes, outlier } from "./routing-scenes.js";
import { createStepper } from "./routing-stepper.js";
import { createDemo } from "./ui.js";

/** A dragged vote lands on round numbers, so that it can be put exactly where an exercise says. */
const onGrid = (value) => Number((Math.round(value / GRID) * GRID).toFixed(2)) + 0;

export function render({ model, el }) {
  const ui = createDemo(model, el, { name: "routing", label: "Routing demo" });
  const votes = () => ui.get("votes");
  let steps, drawn;

  const status = html("p", { class: "spoken", role: "status" });
  const stepper = createStepper(ui, (playing) => set(status, { "aria-live": playing && "off" }));
  const scenes = createScenes(ui, (picked) => {
    stepper.stop();
    ui.update({ votes: picked, iteration: 1, stage: "outputs" });
  });

  // The child under the pointer, or else the one with the keyboard's focus, is picked out.
  const watching = { pointer: null, focus: null };
  const watched = () =>
    [watching.pointer, watching.focus].find((i) => i !== null && i < votes().length) ?? null;
  let named = 0; // whose coordinates are on show: the last to be picked out, since a finger lifts
  function notice(change) {
    Object.assign(watching, change);
    named = watched() ?? named;
    glide.repaint();
  }
  const watch = (i) => ({
    onpointerenter: () => notice({ pointer: i }),
    onpointerleave: () => notice({ pointer: null }),
    onfocus: ({ target }) => notice({ focus: target.matches(":focus-visible") ? i : null }),
    onkeydown: () => notice({ focus: i, pointer: null }),
    onblur: () => notice({ focus: null }),
  });

  const parents = PARENTS.map((_, j) =>
    createParent(j, {
      watch,
      vote: (i) => votes()[i][j],
      move(i, to) {
        named = i;
        ui.update({ votes: votes().with(i, votes()[i].with(j, to.map(onGrid))) });
      },
    }),
  );
  const children = createChildren(watch);
  const thread = svg("line");
  const overlay = svg("svg", { class: "overlay", "aria-hidden": "true" }, thread);

  /** Join the watched child's two votes, from the rim of one to the rim of the other. */
  function paintThread(i) {
    set(thread, { display: i === null && "none" });
    if (i === null) return;
    const corner = overlay.getBoundingClientRect();
    set(overlay, { viewBox: `0 0 ${corner.width} ${corner.height}` }); // the page may be enlarged
    const [a, b] = parents.map(({ handles }) => {
      const { x, y, width } = handles[i].querySelector(".ring").getBoundingClientRect();
      return { x: x + width / 2 - corner.x, y: y + width / 2 - corner.y, r: width / 2 };
    });
    const gap = Math.hypot(b.x - a.x, b.y - a.y) || 1;
    const rim = (p, q, e) => p[e] + ((q[e] - p[e]) * p.r) / gap;
    set(thread, { x1: rim(a, b, "x"), y1: rim(a, b, "y"), x2: rim(b, a, "x"), y2: rim(b, a, "y") });
  }

  const glide = createGlide((shown) => {
    const adding = ui.get("stage") === "agreements" && drawn.method.adds;
    if (named >= drawn.votes.length) named = 0;
    for (const parent of parents) {
      parent.paint(drawn.votes, shown, { watched: watched(), named }, drawn.method.words);
    }
    children.paint(shown, adding ? steps[ui.get("iteration") - 1].agreements : null, watched());
    paintThread(watched());
  });

  const add = ui.button("Add an outlier", () =>
    ui.update({ votes: [...votes(), outlier(votes())] }),
  );
  const remove = ui.button("", () => ui.update({ votes: votes().slice(0, -1) }));
  const methods = Object.entries(METHODS).map(([key, { name }]) => [key, name]);
  const variations = [
    ui.menu("Softmax over", "softmax_over", [
      ["parents", "parents"],
      ["children", "children (a bug)"],
    ]),
    ui.menu("Agreement", "agreement", [
      ["dot", "dot product"],
      ["cosine", "cosine"],
    ]),
  ];
  ui.root.append(
    html(
      "div",
      { class: "board" },
      scenes.menu,
      html("div", { class: "controls player" }, stepper.controls),
      scenes.lesson,
      stepper.algorithm,
      children.element,
      html("div", { class: "edit" }, add, remove),
      html(
        "div",
        { class: "parents" },
        parents.map(({ element }) => element),
        overlay,
      ),
    ),
    html("div", { class: "controls bottom" }, ui.menu("Routing", "method", methods), variations),
    status,
  );

  function draw() {
    const [iteration, stage] = [ui.get("iteration"), ui.get("stage")];
    const [method, options] = chosen(ui);
    const { words } = method;
    steps = method.run(votes(), options);
    for (const menu of variations) menu.control.disabled = method !== METHODS.dynamic;
    scenes.draw();
    stepper.draw();
    add.disabled = votes().length === CHILDREN.length;
    remove.disabled = votes().length === 1;
    remove.textContent = `Remove ${CHILDREN[votes().length - 1]}`;

    // A dragged vote must be followed at once. Everything else glides.
    const before = drawn;
    const at = stepper.position();
    drawn = { votes: votes(), at, method, settings: JSON.stringify([at, method.name, options]) };
    const target = picture(votes(), steps, iteration, stage, method);
    const glides = `${before?.votes}` === `${drawn.votes}`;
    const squashing = stage === "outputs" && before?.at === at - 1;
    if (!glides || before.settings !== drawn.settings) {
      glide.to(target, {
        duration: glides ? stepper.glideTime() : 0,
        start: squashing ? { squashed: steps[iteration - 1].totals } : {},
      });
    }

    const gauges = PARENTS.map(
      ({ name }, j) => `${name} ${words.wide}${words.presence} ${fixed(target.presence[j])}`,
    );
    status.textContent = `Iteration ${iteration}, ${stage}: ${gauges.join(", ")}.`;
    return Object.fromEntries(
      Object.keys(steps[0]).map((name) => [name, steps.map((s) => s[name])]),
    );
  }

  const stop = ui.start(draw);
  const resizes = new ResizeObserver(glide.repaint);
  resizes.observe(overlay);
  return () => {
    resizes.disconnect();
    stepper.stop();
    glide.stop();
    stop();
  };
}
