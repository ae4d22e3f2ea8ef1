(async () => {
  const ROWS_AT_A_TIME = 15, MOST_TICKS = 14, MOST_LINES = 500, PRINTED_WIDTH = 640;
  const FINE = Array.from({length: 101}, (_, at) => at / 100);
  const root = document.getElementById("explorer");
  const [plot, choices, filter, count, reset, table, more] =
    [".plot", ".axes", "[type=search]", "output", ".reset", "table", ".more"].map(s => root.querySelector(s));

  const unzipped = text => {
    const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  };
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const columns = await Promise.all(root.dataset.columns.split(" ").map(each => unzipped(each).json()));
  for (const column of columns) {
    column.values = column.values.map(v => v === null || v === "" ? null : column.isNumber ? Number(v) : v);
  }
  const all = columns[0].values.map((_, row) => row);
  const drawn = all.filter(row => columns[1].values[row] === "finished");
  const collator = new Intl.Collator("en", {numeric: true});
  const order = (a, b) => typeof a === "number" ? a - b || 0 : collator.compare(a, b);
  const shown = v => typeof v !== "number" ? v ?? "" : String(Number.isInteger(v) && v < 1e15 ? v : +v.toPrecision(5));
  let sorted = all, brushed = null, limit = ROWS_AT_A_TIME;
  const ranges = new Map(); // What is brushed on each column's axis, which outlasts a drawing.

  // The table

  const unquoted = text => text.trim().replace(/^(["'`“‘])(.*)["'`”’]$/, "$2");
  const named = name => columns.find(each => [each.name, ...each.keys ?? []].some(key => key.toLowerCase() === name));
  const containing = text => row => columns.some(each => !each.isNumber && each.values[row]?.toLowerCase().includes(text));

  // A number that no run has exactly may have been copied from a table that rounds it.
  function equalTo(column, wanted) {
    if (!column.isNumber) return value => value.toLowerCase() === wanted;
    const number = Number(wanted), digits = wanted.replace(/e.*|\D/g, "").replace(/^0+/, "").length;
    if (digits < 3 || digits > 20 || column.values.includes(number)) return value => value === number;
    const kept = Math.min(digits, 6), last = 10 ** (Math.floor(Math.log10(Math.abs(number))) + 1 - kept);
    return value => Math.abs(value - number) <= 0.501 * last;
  }

  // Gives a function of the row, or else a message.
  function test(term) {
    const text = unquoted(term), asNumber = text.replace("−", "-");
    const [, name, sign, value] = term.match(/^(.+?)\s*(<=|>=|!=|==|<|>|=)\s*(.+)$/) ?? [];
    const column = name && named(unquoted(name));
    // A run's name, such as "arch=OC #3", only looks like a condition.
    if (!column || / #\d+$/.test(text)) {
      const numbers = isNaN(asNumber) ? [] : columns.filter(each => each.isNumber).map(each => [each, equalTo(each, asNumber)]);
      const own = named(text);
      const found = row => containing(text)(row) || numbers.some(([each, same]) => each.values[row] !== null && same(each.values[row]));
      if (all.some(found)) return found;
      if (own) return row => own.values[row] !== null;
      return name && !column ? `There is no column “${unquoted(name)}”. The columns are: ${columns.map(each => each.name).join(", ")}` : found;
    }
    const wanted = column.isNumber ? unquoted(value).replace("−", "-") : unquoted(value), same = equalTo(column, wanted);
    if (column.isNumber && isNaN(wanted)) return `${column.name} holds numbers, and “${wanted}” is none`;
    const side = v => same(v) ? 0 : column.isNumber ? v - wanted : order(v.toLowerCase(), wanted) || 1;
    const holds = {"<": d => d < 0, "<=": d => d <= 0, ">": d => d > 0, ">=": d => d >= 0, "!=": d => d !== 0}[sign] ?? (d => d === 0);
    return row => column.values[row] !== null && holds(side(column.values[row]));
  }

  function list() {
    // Conditions end at a comma or an `and`, except within quotes or brackets.
    const marked = filter.value.toLowerCase().replace(/("[^"]*"|'[^']*'|\[.*?\]|\(.*?\))|,|\sand\s/g, (_, kept) => kept ?? "\n");
    const terms = marked.split("\n");
    const given = terms.map(term => term.trim()).filter(Boolean).map(test);
    const problem = given.find(each => typeof each === "string"), tests = problem ? [() => false] : given;
    const rows = sorted.filter(row => (brushed?.has(row) ?? true) && tests.every(passes => passes(row)));
    const cell = (column, row) => make("td", {className: column.isNumber ? "number" : ""}, shown(column.values[row]));
    table.tBodies[0].replaceChildren(...rows.slice(0, limit).map(row => make("tr", {}, ...columns.map(c => cell(c, row)))));
    const [found, total] = [rows, all].map(each => each.length.toLocaleString("en"));
    count.value = problem ? `${problem}.` : `${found} of ${total} runs` + (rows.length > limit ? `, first ${limit} shown` : "")
      + (tests.length && !rows.length ? ". Write conditions as in: lr > 0.001, lr < 0.01" : "");
    more.hidden = rows.length <= limit;
    reset.hidden = !brushed && !tests.length;
  }

  function sortBy({values}, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const each of heading.parentNode.children) each.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    sorted = [...all].sort((a, b) => values[a] === null || values[b] === null
      ? (values[a] === null) - (values[b] === null)
      : sign * order(values[a], values[b]));
    list();
  }

  table.classList.toggle("wide", columns.length > 8);
  for (const column of columns) {
    const heading = make("th", {scope: "col", className: column.isNumber ? "number" : ""}, make("button", {}, column.name));
    heading.onclick = () => sortBy(column, heading);
    table.tHead.rows[0].append(heading);
  }
  filter.oninput = list;
  more.onclick = () => { limit *= 4; list(); };
  reset.onclick = () => { filter.value = ""; ranges.clear(); brushed ? draw() : list(); };
  list();

  // The plot

  const cut = (text, most) => text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text;
  // Plotly reads tags and entities in an axis's title, though not in its ticks.
  const literal = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  const tick = v => Math.abs(v) >= 1e6 ? v.toExponential(2) : String(Number.isInteger(v) ? v : +v.toPrecision(4));

  function scale(column, known) {
    const [low, high] = [known[0], known.at(-1)];
    if (!column.isNumber || known.length <= 8) {
      const places = new Map(known.map((value, at) => [value, known.length > 1 ? at / (known.length - 1) : 0.5]));
      const ticks = known.filter((_, at) => at % Math.ceil(known.length / MOST_TICKS) === 0);
      return {place: v => places.get(v), ticks, stops: known.length > 100 ? FINE : places.values()};
    }
    const isLog = low > 0 && high >= 100 * low, bent = isLog ? Math.log10 : v => v;
    const span = bent(high) - bent(low), power = 10 ** Math.floor(Math.log10(span / 6));
    const step = Math.max([1, 2, 5, 10].find(n => span / (n * power) <= 6) * power, isLog ? 1 : 0);
    const steps = Array.from({length: 7}, (_, at) => (Math.ceil(bent(low) / step) + at) * step);
    const ticks = steps.map(v => +(isLog ? 10 ** v : v).toPrecision(10)).filter(v => v <= high);
    return {place: v => (bent(v) - bent(low)) / span, ticks, stops: FINE};
  }

  // Every axis runs from 0 to 1, with a place below for the runs that have no value.
  // Plotly snaps a brush to the ticks, so blank ones go between those that are named.
  function axis(column) {
    const values = drawn.map(row => column.values[row]), GAP = -0.1;
    const isKnown = v => column.isNumber ? Number.isFinite(v) : v !== null;
    const {place, ticks, stops} = scale(column, [...new Set(values.filter(isKnown))].sort(order));
    const names = new Map(ticks.map(v => [place(v), cut(column.isNumber ? tick(v) : v, 14)]));
    if (!values.every(isKnown)) names.set(GAP, "none");
    const tickvals = [...new Set([...stops, ...names.keys()])].sort(order);
    return {
      label: literal(cut(column.name, 32)),
      values: values.map(v => isKnown(v) ? place(v) : GAP),
      range: [names.has(GAP) ? GAP : 0, 1],
      constraintrange: ranges.get(column),
      tickvals,
      ticktext: tickvals.map((at, n) => " ".repeat(n) + (names.get(at) ?? "")), // Equal texts would merge.
    };
  }

  function brush() {
    const {dimensions = []} = plot.data[0], axes = dimensions.filter(each => each.constraintrange?.length);
    const chosen = columns.filter(column => column.isAxis);
    ranges.clear();
    dimensions.forEach((each, at) => ranges.set(chosen[at], each.constraintrange));
    const inside = ({values, constraintrange: spans}, at) =>
      (Array.isArray(spans[0]) ? spans : [spans]).some(([low, high]) => low <= values[at] && values[at] <= high);
    brushed = axes.length ? new Set(drawn.filter((_, at) => axes.every(each => inside(each, at)))) : null;
    list();
  }

  // Plotly's parallel coordinates need WebGL. Its plain lines do not, though they take no brush.
  function asLines(dimensions) {
    const across = dimensions.map((_, at) => at), some = drawn.map((_, at) => at).slice(0, MOST_LINES);
    const lines = (palette.length ? palette : ["#0072B2"]).map((color, place) => {
      const own = some.filter(at => places[drawn[at]] === place);
      return {x: own.flatMap(() => [...across, null]), y: own.flatMap(at => [...dimensions.map(each => each.values[at]), null]),
        mode: "lines", line: {color, width: 1}, opacity: 0.5};
    });
    const ticks = dimensions.map(({tickvals, ticktext}, at) => ({x: tickvals.map(() => at), y: tickvals,
      text: ticktext.map(text => literal(text.trim())), mode: "text", textposition: "middle left", cliponaxis: false}));
    const xaxis = {side: "top", tickvals: across, ticktext: dimensions.map(each => each.label), gridcolor: "#566271", zeroline: false};
    return [[...lines, ...ticks], {xaxis, yaxis: {visible: false}, showlegend: false}];
  }

  let width = 0; // until the plot is drawn
  const fitting = () => Math.max(root.clientWidth, PRINTED_WIDTH);

  async function draw() {
    if (!width) document.head.append(make("script", {}, library));
    width = fitting();
    const chosen = columns.filter(column => column.isAxis);
    const room = (width - 180) / Math.max(chosen.length - 1, 1) / 7.5;
    const isTilted = chosen.some(column => column.name.length > Math.min(room, 24));
    const dimensions = chosen.map(axis);
    const line = palette.length
      ? {color: drawn.map(row => places[row]), cmin: 0, cmax: palette.length - 1,
         colorscale: palette.map((colour, at) => [at / (palette.length - 1), colour])}
      : {color: dimensions.at(-1)?.values, colorscale: "Viridis"};
    const trace = {type: "parcoords", dimensions, line, labelangle: isTilted ? -20 : 0,
      unselected: {line: {color: "#aab3be", opacity: 0.15}}, labelfont: {size: 12}, tickfont: {size: 11}};
    const layout = {width, height: 400, margin: {l: 100, r: 100, t: isTilted ? 85 : 50, b: 15},
      font: {family: getComputedStyle(root).fontFamily, color: "#1d2733"}};
    plot.style.setProperty("--printed", PRINTED_WIDTH / width);
    const [traces, own] = hasWebGl ? [[trace], {}] : asLines(dimensions);
    await Plotly.newPlot(plot, traces, {...layout, ...own}, {displayModeBar: false, typesetMathJax: false, staticPlot: !hasWebGl});
    plot.on("plotly_restyle", brush);
    brush();
  }

  if (!plot) return;
  const hasWebGl = Boolean(make("canvas").getContext("webgl"));
  if (!hasWebGl) root.querySelector(".drag").textContent = `Without WebGL, it has at most ${MOST_LINES} and cannot select runs.`;
  const {palette, places} = await unzipped(root.dataset.colours).json();
  const library = await unzipped(plot.dataset.library).text();
  for (const column of columns.slice(2)) {
    const onchange = event => { column.isAxis = event.target.checked; draw(); };
    choices.append(make("label", {}, make("input", {type: "checkbox", checked: column.isAxis, onchange}), column.name));
  }
  // Without a graphics card, drawing takes seconds, for which the answer should not wait.
  let isInView = false;
  const refresh = () => isInView && width !== fitting() && !matchMedia("print").matches && draw();
  new IntersectionObserver(entries => { isInView = entries.at(-1).isIntersecting; refresh(); }).observe(plot);
  addEventListener("resize", refresh);
  addEventListener("beforeprint", () => width || draw());
})();
