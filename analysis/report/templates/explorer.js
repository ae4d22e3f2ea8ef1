(async () => {
  const ROWS_AT_A_TIME = 15, MOST_TICKS = 14, PRINTED_WIDTH = 640;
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

  // The table

  function test(term) {
    const [, name, sign, wanted] = term.match(/^(.+?)\s*(<=|>=|!=|==|<|>|=)\s*(.+)$/) ?? [];
    const column = columns.find(each => each.name.toLowerCase() === name);
    const holds = value => {
      const [a, b] = column.isNumber ? [value, Number(wanted)] : [value.toLowerCase(), wanted];
      const same = a === b || shown(a) === wanted;
      return {"<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b, "!=": !same}[sign] ?? same;
    };
    // A run's name, such as "arch=OC #3", only looks like a condition.
    if (column && !wanted.includes("#")) return row => column.values[row] !== null && holds(column.values[row]);
    const texts = columns.filter(each => !each.isNumber);
    return row => texts.some(each => each.values[row]?.toLowerCase().includes(term));
  }

  function list() {
    const tests = filter.value.toLowerCase().split(",").map(term => term.trim()).filter(Boolean).map(test);
    const rows = sorted.filter(row => (brushed?.has(row) ?? true) && tests.every(passes => passes(row)));
    const cell = (column, row) => make("td", {className: column.isNumber ? "number" : ""}, shown(column.values[row]));
    table.tBodies[0].replaceChildren(...rows.slice(0, limit).map(row => make("tr", {}, ...columns.map(c => cell(c, row)))));
    const [found, total] = [rows, all].map(each => each.length.toLocaleString("en"));
    count.value = `${found} of ${total} runs` + (rows.length > limit ? `, first ${limit} shown` : "")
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
  reset.onclick = () => { filter.value = ""; brushed ? draw() : list(); };
  list();

  // The plot

  const cut = (text, most) => text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text;
  // Plotly reads tags and entities in an axis's title, though not in its ticks.
  const literal = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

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
    const names = new Map(ticks.map(v => [place(v), cut(String(v), 14)]));
    if (!values.every(isKnown)) names.set(GAP, "none");
    const tickvals = [...new Set([...stops, ...names.keys()])].sort(order);
    return {
      label: literal(cut(column.name, 32)),
      values: values.map(v => isKnown(v) ? place(v) : GAP),
      range: [names.has(GAP) ? GAP : 0, 1],
      tickvals,
      ticktext: tickvals.map((at, n) => " ".repeat(n) + (names.get(at) ?? "")), // Equal texts would merge.
    };
  }

  function brush() {
    const axes = plot.data[0].dimensions.filter(each => each.constraintrange?.length);
    const inside = ({values, constraintrange: ranges}, at) =>
      (Array.isArray(ranges[0]) ? ranges : [ranges]).some(([low, high]) => low <= values[at] && values[at] <= high);
    brushed = axes.length ? new Set(drawn.filter((_, at) => axes.every(each => inside(each, at)))) : null;
    list();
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
    await Plotly.newPlot(plot, [trace], layout, {displayModeBar: false, typesetMathJax: false});
    plot.on("plotly_restyle", brush);
    brush();
  }

  if (!plot) return;
  if (!make("canvas").getContext("webgl")) {
    plot.parentNode.replaceChildren(make("p", {className: "caption"}, "The plot of the runs needs WebGL, which this browser has turned off."));
    return;
  }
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
