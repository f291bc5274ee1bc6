// What JupyterLab leaves undone for the chapters.
(() => {
  const FRAMES = 600; // how long to wait for a page to be drawn, and so for a heading that it lacks
  const RUN_ALL = ["notebook:run-all-cells", "notebook:restart-run-all"];
  let packages; // JupyterLab's own, each by its version

  /** A link such as glossary.md#vote opens at the top of the page. Scroll to the heading. */
  async function showHeading(app, { path, id }) {
    for (let frame = 0; frame < FRAMES; frame++) {
      await new Promise(requestAnimationFrame);
      const page = app.shell.currentWidget;
      if (page?.context?.path !== path) continue;
      const name = CSS.escape(id.slice(1)); // JupyterLab's own Markdown renames an anchor's id
      const heading = page.node.querySelector(`#${name}, [data-jupyter-id="${name}"]`);
      if (heading?.offsetParent) return heading.scrollIntoView();
    }
  }

  /**
   * A saved notebook is trusted only if all its cells are, and a worked example's stored output is
   * not until it has been run. Plain text can do no harm, so trust it. The prose's values are
   * trusted along with the notebook, so they must be the reader's own.
   */
  function trustPlainText(context, state) {
    const cells = [...(context.model.cells ?? [])];
    const isForeign = (cell) => !cell.trusted && cell.getMetadata("user_expressions");
    if (state !== "started" || cells.some(isForeign)) return;
    for (const cell of cells.filter(({ type }) => type === "code")) {
      const kinds = cell.outputs.toJSON().flatMap(({ data }) => Object.keys(data ?? {}));
      if (kinds.every((kind) => kind === "text/plain")) cell.trusted = true;
    }
  }

  /** The prose asks for its values last, so a run that stops drops them all. Ask again. */
  async function finishProse({ content, sessionContext }, run) {
    await run;
    const failed = ({ model }) => model.outputs?.toJSON().some((output) => output.output_type === "error");
    const stop = content.widgets.findIndex(failed);
    if (stop < 0) return;
    await sessionContext.session?.kernel?.requestKernelInfo(); // answered once the rest is dropped
    const [notebook] = Object.values(packages["@jupyterlab/notebook"]);
    const { NotebookActions } = (await notebook.get())();
    const prose = content.widgets.slice(0, stop).filter(({ model }) => model.type === "markdown");
    await NotebookActions.runCells(content, prose, sessionContext);
  }

  const plugin = {
    id: "capsedu-lab:plugin",
    autoStart: true,
    activate(app) {
      app.shell.currentChanged.connect((_, { newValue }) => {
        newValue?.context?.saveState.connect(trustPlainText); // a second time does nothing
      });
      app.commands.commandExecuted.connect((_, { id, args, result }) => {
        const page = app.shell.currentWidget;
        if (id === "rendermime:handle-local-link" && args.id) showHeading(app, args);
        if (RUN_ALL.includes(id) && page?.content?.widgets) finishProse(page, result);
      });
    },
  };

  // What a bundler would make of this plug-in: JupyterLab loads it from here.
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["capsedu-lab"] = { init: (shared) => void (packages = shared), get: async () => () => plugin };
})();
