// A widget dies with its kernel. Keep each demo's scene, and let its cell alone bring it back.
//
// A demo's spare copy, in demos/js/stand-in.js, holds its `opening` state. A scene is what differs.
(() => {
  const FRAMES = 600; // how long to wait for a new widget to be drawn
  const RUN_ALL = ["notebook:run-all-cells", "notebook:restart-run-all"];
  const SCENES = "capsedu_scenes"; // in a cell's metadata
  const WIDGET = ".jp-OutputArea-output.lm-Panel:not(.lm-mod-hidden)"; // a closed one is hidden
  const NOT_FOUND = `${WIDGET}.jupyter-widgets`; // an output that says only "model not found"
  const UNLINKED = `${NOT_FOUND}, .capsedu-unlinked`;
  const STYLE = `
    ${NOT_FOUND}, [data-copy-of] > small { display: none; }
    .jp-Cell-outputArea:has(${UNLINKED})::before {
      content: "This cell has lost its link to Python. Run it again, and the cells above it will run first.";
      display: block;
      margin-left: var(--jp-cell-prompt-width);
      padding: 0.5em;
      font: var(--jp-ui-font-size1) var(--jp-ui-font-family);
    }`;
  const ran = new WeakSet(); // the cells that their notebook's present kernel has been given
  const waiting = new WeakMap(); // for each cell that is being linked again, what its demos showed
  const afresh = new WeakSet(); // the notebooks in the middle of a Run All
  let packages; // JupyterLab's own, each by its version

  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
  const hasCode = ({ model }) => model.type === "code" && model.sharedModel.source.trim();
  const copiesIn = (cell) => [...cell.node.querySelectorAll("[data-copy-of]")];

  /** The demo on show: the copy if it has started, or else the widget, which is the next output. */
  function demoOf(copy) {
    const widget = copy?.closest(".jp-OutputArea-child").nextElementSibling;
    const root = copy?.querySelector(".capsedu-demo") ?? widget?.querySelector(".capsedu-demo");
    return copy?.opening && root?.demo;
  }

  function encode(value) {
    if (!ArrayBuffer.isView(value)) return value;
    const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    let text = "";
    for (let at = 0; at < bytes.length; at += 8192) text += String.fromCharCode(...bytes.subarray(at, at + 8192));
    return { base64: btoa(text) };
  }

  function sceneOf(copy) {
    const demo = demoOf(copy);
    if (!demo) return undefined;
    const state = Object.keys(copy.opening).map((name) => [name, encode(demo.get(name))]);
    return Object.fromEntries(state.filter(([name, value]) => !same(value, copy.opening[name])));
  }

  const savedScene = (cell, copy) => cell?.model.getMetadata(SCENES)?.[copy.dataset.copyOf];

  function saveScenes(cell) {
    const scenes = copiesIn(cell).map((copy) => [copy.dataset.copyOf, sceneOf(copy) ?? savedScene(cell, copy)]);
    if (scenes.length) cell.model.setMetadata(SCENES, Object.fromEntries(scenes));
  }

  /** Give a new widget the old one's scene, unless the cell now makes another demo. */
  async function restoreScene(cell, { opening, scene = {} }, n) {
    if (Object.values(scene).some((value) => value?.base64)) return; // it was of another model
    for (let frame = 0; frame < FRAMES; frame++) {
      const copy = copiesIn(cell)[n];
      if (demoOf(copy)) return same(copy.opening, opening) && demoOf(copy).update(scene);
      await new Promise(requestAnimationFrame);
    }
  }

  function watch(page) {
    const { content, context, sessionContext } = page;
    function unlink() {
      for (const cell of content.widgets) ran.delete(cell);
      for (const output of content.node.querySelectorAll(WIDGET)) output.classList.add("capsedu-unlinked");
    }
    sessionContext.statusChanged.connect((_, status) => status.endsWith("restarting") && unlink());
    sessionContext.kernelChanged.connect((_, { oldValue }) => oldValue && unlink());
    context.saveState.connect((_, state) => state === "started" && content.widgets.forEach(saveScenes));
    content.node.addEventListener("capsedu-copy", ({ target, detail }) => {
      Object.assign(detail, savedScene(content.widgets.find(({ node }) => node.contains(target)), target));
    });
  }

  async function activate(app) {
    document.head.appendChild(document.createElement("style")).textContent = STYLE;
    const [shared] = Object.values(packages["@jupyterlab/notebook"]);
    const { INotebookTracker, NotebookActions } = (await shared.get())();
    const pages = await app.resolveRequiredService(INotebookTracker);
    pages.forEach(watch);
    pages.widgetAdded.connect((_, page) => watch(page));

    // This comes just before a cell is sent to the kernel, so the cells above get there first.
    NotebookActions.executionScheduled.connect((_, { notebook, cell }) => {
      ran.add(cell);
      if (cell.node.querySelector(UNLINKED)) {
        waiting.set(cell, copiesIn(cell).map((copy) => ({ opening: copy.opening, scene: sceneOf(copy) })));
      }
      if (!waiting.has(cell)) return;
      const above = notebook.widgets.slice(0, notebook.widgets.indexOf(cell));
      const missed = above.filter((one) => !ran.has(one));
      if (missed.some(hasCode)) NotebookActions.runCells(notebook, missed, notebook.parent.sessionContext);
    });
    NotebookActions.executed.connect((_, { notebook, cell, success }) => {
      if (!success) return ran.delete(cell); // its scenes wait for the next try
      if (!afresh.has(notebook)) waiting.get(cell)?.forEach((shown, n) => restoreScene(cell, shown, n));
      waiting.delete(cell);
    });
    app.commands.commandExecuted.connect((_, { id, result }) => {
      const notebook = RUN_ALL.includes(id) && pages.currentWidget?.content;
      if (!notebook) return;
      afresh.add(notebook);
      result.finally(() => afresh.delete(notebook));
    });
  }

  // What a bundler would make of this plug-in: JupyterLab loads it from here.
  const plugin = { id: "capsedu-restart:plugin", autoStart: true, activate };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["capsedu-restart"] = { init: (shared) => void (packages = shared), get: async () => () => plugin };
})();
