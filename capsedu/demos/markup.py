"""The texts that put a demo on a page: a widget's module, or HTML that needs no kernel."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from typing import Any
from uuid import uuid4

from capsedu.demos.assets import link


def widget_module(script: str, key: str) -> str:
    """The module that anywidget runs. It hides every ``fragment`` that has the same ``key``."""
    return f"""{link(script, "stand-in")}
export default {{
  async render(widget) {{
    const hiding = modules["stand-in"].hideCopies("{key}");
    const stop = await modules["{script}"].render(widget);
    return () => {{
      hiding.remove();
      stop?.();
    }};
  }},
}};"""


def fragment(name: str, script: str, css: str, state: dict[str, Any], key: str = "") -> str:
    """A demo as HTML. With a ``key`` it is the spare copy of a widget that is displayed next."""
    blobs = {trait: value for trait, value in state.items() if isinstance(value, bytes)}
    rest = {trait: value for trait, value in state.items() if trait not in blobs}
    digests = {trait: sha256(blob).hexdigest()[:16] for trait, blob in blobs.items()}
    place = f"capsedu-{uuid4().hex}"
    arguments = json.dumps([place, rest, digests]).replace("<", "\\u003c")
    copy_of = f' data-copy-of="{key}"' if key else ""
    return "".join(
        [
            f"<style>{css}</style>",
            f'<div id="{place}" data-demo="{escape(name)}"{copy_of}>',
            # An untrusted notebook drops the styles and the scripts, and leaves only this.
            "<p>Run this cell, after those above it, to see the demo.</p></div>",
            *(
                f'<script type="application/octet-stream" data-capsedu-blob="{digests[trait]}">'
                f"{b64encode(blob).decode()}</script>"
                for trait, blob in blobs.items()
            ),
            f'<script type="module">{link(script, "stand-in")}\n',
            f'modules["stand-in"].renderWithoutKernel(modules["{script}"].render, ...{arguments});',
            "</script>",
        ]
    )


def page(title: str, body: str, fill_window: bool) -> str:
    """A whole page around a ``fragment``."""
    fill = f'<script type="module">{link("window")}\nmodules.window.fillWindow();</script>'
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title>"
        '<body style="font-family:system-ui,sans-serif;max-width:760px;margin:1em auto">'
        f"{body}{fill if fill_window else ''}</body></html>"
    )


def index(summaries: dict[str, str]) -> str:
    """A page that links to each demo's own, given the first line of each one's docstring."""
    entries = "".join(
        f'<dt><a href="{script}.html">{script.capitalize().replace("-", " ")}</a></dt>'
        f"<dd>{escape(summary)}</dd>"
        for script, summary in summaries.items()
    )
    body = (
        "<style>html { color-scheme: light dark; padding: 0 1em; } dd { margin: 0 0 0.8em; }"
        "dt { font-size: 1.15em; font-weight: 600; }</style>"
        "<h1>The demos</h1><p>Each fills its window, and needs no Python and no network.</p>"
        f"<dl>{entries.replace('``', '')}</dl>"
    )
    return page("The demos", body, fill_window=False)
