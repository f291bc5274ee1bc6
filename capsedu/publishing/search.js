// Searches the SECTIONS that search.py puts above this. The page and the stemmer are Sphinx's.

// This script comes before Sphinx's search, so this runs before the search starts.
document.addEventListener("DOMContentLoaded", () => {
  const WORD = /[\p{L}\p{N}]+/gu;
  const [BEFORE, LONG] = [80, 240]; // an excerpt's letters before the match, and in all
  const [stemmer, known] = [new Stemmer(), new Map()];
  const stem = (word) => known.get(word) ?? known.set(word, stemmer.stemWord(word.toLowerCase())).get(word);
  /** As " k mean ", so that `includes` finds whole words that follow each other. */
  const stems = (text) => ` ${(text.match(WORD) ?? []).map(stem).join(" ")} `;

  /** 0 if a term is missing. A page about the phrase comes first, then a section, then a mention. */
  function score(section, terms, phrase) {
    const { title, name, text, all } = section.stems;
    if (!terms.every((term) => all.includes(term))) return 0;
    if (title.includes(phrase) && !section.chapter) return 400;
    if (name === phrase) return 300;
    if (title.includes(phrase)) return 200;
    if (terms.every((term) => title.includes(term))) return 100;
    return Math.min(99, text.split(phrase).length + terms.every((term) => text.includes(term)));
  }

  function excerpt({ text, stems }, sought) {
    const found = sought.map((term) => stems.text.indexOf(term)).find((at) => at >= 0) ?? 0;
    const count = stems.text.slice(0, found + 1).split(" ").length - 2;
    const at = [...text.matchAll(WORD)][count]?.index ?? 0;
    const start = at > BEFORE ? text.lastIndexOf(" ", at - BEFORE) + 1 : 0;
    const end = text.indexOf(" ", start + LONG);
    return (start ? "… " : "") + (end < 0 ? text.slice(start) : `${text.slice(start, end)} …`);
  }

  const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

  /** The pieces of a text, with each word that a term matches highlighted. */
  function marked(text, terms) {
    const words = terms.flatMap((term) => term.replace(/(?<=\S) (?=\S)/g, " | ").split("|")); // " k ", " mean "
    const isSought = (piece) => words.some((word) => stems(piece).includes(word));
    const pieces = text.split(new RegExp(`(${WORD.source})`, "u"));
    return pieces.map((piece) => (isSought(piece) ? create("span", { className: "highlighted", textContent: piece }) : piece));
  }

  function show(section, phrase, terms) {
    const title = [section.chapter, section.title].filter(Boolean).join(" > ");
    const context = create("p", { className: "context" });
    context.append(...marked(excerpt(section, [phrase, ...terms]), terms));
    const item = Search.output.appendChild(create("li"));
    item.append(create("a", { href: section.url, textContent: title }), context);
  }

  Search.query = (query) => {
    for (const section of SECTIONS) {
      const [title, name, text, rest] = ["title", "name", "text", "rest"].map((key) => stems(section[key]));
      section.stems = { title, name, text, all: title + text + rest };
    }
    const words = query.toLowerCase().split(/\s+/).filter((word) => word.match(WORD));
    const telling = words.filter((word) => ![...stopwords].includes(word));
    // A word that the book lacks may be a piece of one that it has.
    const orPiece = (term) => (SECTIONS.some(({ stems }) => stems.all.includes(term)) ? term : term.trim());
    const terms = (telling.length ? telling : words).map(stems).map(orPiece);
    const phrase = words.length === 1 ? terms[0] : stems(query);
    const found = SECTIONS.map((section) => [section, terms.length && score(section, terms, phrase)])
      .filter(([, points]) => points)
      .sort(([, a], [, b]) => b - a); // equals stay in the book's order
    for (const [section] of found) show(section, phrase, terms);

    document.getElementById("search-progress")?.replaceChildren();
    Search.stopPulse();
    Search.title.textContent = "Search results";
    Search.status.textContent = `Search finished. Sections with all of these words: ${found.length}.`;
  };
});
