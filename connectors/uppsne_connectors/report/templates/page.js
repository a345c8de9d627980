const COLOURS = ["#3b82f6", "#f59e0b", "#10b981", "#ec4899", "#8b5cf6", "#06b6d4", "#ef4444", "#84cc16"];
const CONFIG = { displayModeBar: false, responsive: true };
const root = document.documentElement;
const data = JSON.parse(document.getElementById("data")?.textContent ?? "{}");
const chooser = document.getElementById("colour");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
// Inside Airflow the page is a frame of the same origin, and the theme is a class on the parent's root.
const airflowRoot = frameElement?.ownerDocument.documentElement;

// Plotly reads tags and entities in labels.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const themed = (name) => getComputedStyle(root).getPropertyValue(name);

function layout(xaxis, yaxis, rest) {
  const axis = { gridcolor: themed("--line"), zeroline: false, automargin: true, fixedrange: true };
  return {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: themed("--muted"), size: 11, family: getComputedStyle(document.body).fontFamily },
    hoverlabel: { bgcolor: themed("--card"), font: { color: themed("--text") } },
    margin: { l: 8, r: 8, t: 6, b: 8 },
    colorway: COLOURS,
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    ...rest,
  };
}

function drawChart(chart, number) {
  const symbol = chart.hollow?.map((hollow) => (hollow ? "circle-open" : "circle"));
  const style = chart.bars ? { type: "bar" } : { mode: symbol ? "lines+markers" : "lines", marker: { symbol }, connectgaps: true };
  const times = chart.series[0].x;
  const step = Math.ceil(times.length / 3);
  const ticks = times.filter((_, place) => (times.length - 1 - place) % step === 0);
  const oneDay = chart.nights && new Set(ticks.map((time) => time.slice(0, 10))).size < ticks.length;
  const nights = chart.nights && {
    type: "category",
    range: [-0.5, times.length - 0.5],
    tickangle: 0,
    tickvals: ticks,
    ticktext: ticks.map((time) => (oneDay ? time.slice(11, 16) : time.slice(5, 10))),
  };
  const reach = chart.range ? { range: chart.range } : { rangemode: chart.floating ? "normal" : "tozero" };
  Plotly.react(
    `chart-${number}`,
    chart.series.map((series) => ({ ...series, ...style })),
    layout(
      { showgrid: false, ...nights },
      { tickformat: chart.format, hoverformat: ",.4~r", ...reach },
      { barmode: "stack", hovermode: "x unified", legend: { font: { size: 10 }, traceorder: "normal", maxheight: 400 } },
    ),
    CONFIG,
  );
}

function drawMap() {
  const { points, attributes } = data.map;
  const { top, groups } = chooser ? attributes[chooser.value] : { top: [], groups: points.map(() => -1) };
  const traces = ["other or none", ...top.map(([value]) => value)].map((name, place) => {
    const members = points.filter((_, user) => groups[user] === place - 1);
    return {
      name: asText(name.length > 40 ? `${name.slice(0, 40)}…` : name),
      x: members.map(([x]) => x),
      y: members.map(([, y]) => y),
      mode: "markers",
      hoverinfo: "name",
      marker: { size: 6, opacity: place ? 0.85 : 0.3, color: place ? COLOURS[place - 1] : themed("--muted") },
    };
  });
  Plotly.react("map", traces, layout({ visible: false }, { visible: false }, {}), CONFIG);
}

function draw() {
  root.classList.toggle("dark", airflowRoot ? airflowRoot.classList.contains("dark") : prefersDark.matches);
  data.charts?.forEach(drawChart);
  if (data.map) drawMap();
}

if (airflowRoot) new MutationObserver(draw).observe(airflowRoot, { attributeFilter: ["class"] });
prefersDark.addEventListener("change", draw);
chooser?.addEventListener("change", drawMap);

// A reload forgets the chosen attribute, and a frame's scroll too.
if (document.body.dataset.refresh) {
  const kept = history.state;
  if (chooser && [...chooser.options].some((option) => option.value === kept?.colour)) chooser.value = kept.colour;
  scrollTo(0, kept?.scroll ?? 0);
  setInterval(() => {
    if (!getSelection().isCollapsed) return; // someone is copying a run's id
    history.replaceState({ colour: chooser?.value, scroll: scrollY }, "");
    location.reload();
  }, 1000 * document.body.dataset.refresh);
}
draw();
