// A page that holds one demo and nothing else: for a projector, or an iframe.

/** Follow the reader's light or dark setting, and enlarge the demo until it fills the window. */
export function fillWindow() {
  const { documentElement: page, body } = document;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const root = body.querySelector(".capsedu-demo");
  body.classList.add("capsedu-window"); // here a tall demo's CSS may spread it sideways
  Object.assign(body.style, { margin: "0 auto", transformOrigin: "top" });
  Object.assign(root.style, { margin: 0, borderColor: "transparent" });

  function paint() {
    page.dataset.theme = dark.matches ? "dark" : "light";
    page.style.background = getComputedStyle(root).backgroundColor;
  }
  function fit() {
    body.style.maxWidth = getComputedStyle(root).maxWidth;
    const room = Math.min(page.clientWidth / body.offsetWidth, innerHeight / body.offsetHeight);
    // Not `zoom`, under which WebKit gives the places of the pointer and of a box in different units.
    body.style.scale = Math.max(1, 0.98 * room); // in a small window it scrolls, and stays legible
  }
  dark.addEventListener("change", paint);
  addEventListener("resize", fit);
  paint();
  fit();
}
