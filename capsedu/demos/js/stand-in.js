// What a demo gets in place of a widget model, on a page with no kernel.
//
// A notebook shows a demo as two outputs: a copy that runs on this stand-in, then the widget.

function createModel(state) {
  let listeners = [];
  const emit = (event) => listeners.filter(([e]) => e === event).forEach(([, call]) => call());
  return {
    get: (name) => state[name],
    set(name, value) {
      state[name] = value;
      emit(`change:${name}`);
      emit("change");
    },
    on: (event, call) => listeners.push([event, call]),
    off(event, call) {
      listeners = listeners.filter(([e, c]) => e !== event || c !== call);
    },
    save_changes() {},
  };
}

function decode(value) {
  if (!value?.base64) return structuredClone(value);
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new DataView(bytes.buffer); // as a kernel sends it
}

/** In JupyterLab a copy starts only once its widget has failed, as it does with a new kernel. */
function whenNeeded(el, start) {
  const output = el.matches("[data-copy-of]") && el.closest(".lm-Widget.jp-OutputArea-child");
  if (!output) return start();
  const watcher = new MutationObserver(check);
  function check() {
    const widget = output.nextElementSibling?.querySelector(".jp-OutputArea-output");
    if (!widget?.matches(".jupyter-widgets") || widget.childElementCount) return;
    watcher.disconnect();
    start();
    el.appendChild(document.createElement("small")).textContent =
      "This is the demo as its cell first showed it. To link it to Python again, choose Run, then Run All Cells.";
  }
  watcher.observe(output.parentNode, { subtree: true, attributeFilter: ["class"] });
  check();
}

export function renderWithoutKernel(render, place, state, blobs) {
  const el = document.getElementById(place);
  if (!el) return; // the cell's output has been cleared already
  for (const [name, digest] of Object.entries(blobs)) {
    state[name] = { base64: document.querySelector(`[data-capsedu-blob="${digest}"]`).textContent };
  }
  el.opening = state;
  whenNeeded(el, () => {
    const detail = { ...state }; // under `capsedu lab`, restart.js puts the saved scene in this
    el.dispatchEvent(new CustomEvent("capsedu-copy", { bubbles: true, detail }));
    const values = Object.entries(detail).map(([name, value]) => [name, decode(value)]);
    render({ model: createModel(Object.fromEntries(values)), el });
  });
}

/**
 * For a widget that is running. A rule reaches the copies that are not on the page yet, too.
 * Returns the rule's element, to be removed when the widget goes.
 */
export function hideCopies(key) {
  const copy = `[data-copy-of="${key}"]`;
  const rule = `${copy}, .jp-OutputArea-child:has(> * > ${copy}) { display: none !important; }`;
  const style = document.head.appendChild(document.createElement("style"));
  style.textContent = rule;
  return style;
}
