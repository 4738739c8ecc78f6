// Draws the report. Names come from the trace, so they only ever go into textContent or a canvas.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const {run} = data;
const PALETTE = ['#4e79a7', '#f28e2b', '#59a14f', '#e15759', '#76b7b2', '#edc948', '#b07aa1', '#ff9da7'];
const GREY = '#a9b1bc';
const UNKNOWN = '#a9b1bc55';
const FRAME_HEIGHT = 18;
const SHOWN_ROWS = 200;

// Only the tables of a cut trace have these columns.
const isCut = data.timeline.some((row) => 'unknown_bytes' in row);

const byId = (id) => document.getElementById(id);
const count = (value) => value.toLocaleString('en-US');
const percent = (value) => `${Number(value.toFixed(1))}%`;
const withoutPackages = (name) => name.replace(/\b(?:[a-z][a-z0-9_]*\.)+(?=[A-Z])/g, '');

function bytes(value) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  return `${Number((value / 1024 ** power).toFixed(1))} ${units[power]}`;
}

function append(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function groupRows(rows, key) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(row[key])) groups.set(row[key], []);
    groups.get(row[key]).push(row);
  }
  return groups;
}

// Ticks on a power of two, so that they are round in binary units.
function byteAxis(title, largest) {
  const stepSize = 2 ** Math.ceil(Math.log2(Math.max(largest, 8) / 8));
  return {type: 'linear', min: 0, title: {display: true, text: title}, ticks: {stepSize, callback: bytes}};
}

function percentAxis(title) {
  return {min: 0, title: {display: true, text: title}, ticks: {callback: percent}};
}

function tooltip(format, title = (items) => items[0].label) {
  return {callbacks: {title, label: (item) => `${item.dataset.label}: ${format(item.parsed.y)}`}};
}

function drawHeader() {
  document.title = `${run.program} - qtrtrace`;
  byId('program').textContent = run.program;
  byId('run').textContent = run.description;
  for (const {text} of data.warnings) append(byId('warnings'), 'li', {textContent: text});
  const figures = [
    ['Objects', count(run.objects)],
    ['Allocated', bytes(run.bytes)],
    [isCut ? 'Peak live, at least' : 'Peak live', bytes(run.peak_live_bytes)],
    ['Events', count(run.events)],
    ['Threads', count(run.threads)],
    ['Leak suspects', count(data.leaks.length)],
  ];
  for (const [name, value] of figures) {
    const box = append(byId('figures'), 'div');
    append(box, 'dt', {textContent: name});
    append(box, 'dd', {textContent: value});
  }
}

function drawTimeline() {
  const types = [...groupRows(data.timeline, 'type')];
  const time = data.timeline.some((row) => 'offset' in row) ? 'offset' : 'position';
  const datasets = types.map(([type, rows], index) => ({
    label: withoutPackages(type),
    data: rows.map((row) => ({x: row[time], y: row.live_bytes})),
    backgroundColor: PALETTE[index] ?? GREY,
    borderWidth: 0,
    fill: index === 0 ? 'origin' : '-1',
  }));
  const y = {...byteAxis('Live', run.peak_live_bytes), stacked: true};
  if (isCut) {
    const points = [...groupRows(data.timeline, time)].map(
        ([x, rows]) => ({x, y: rows.reduce((sum, row) => sum + row.unknown_bytes, 0)}));
    datasets.push({label: 'Fate unknown', data: points, backgroundColor: UNKNOWN, borderWidth: 0, fill: '-1'});
    // It can be all that was allocated, and must not flatten the rest.
    y.max = y.ticks.stepSize * (Math.ceil(run.peak_live_bytes / y.ticks.stepSize) + 1);
  }
  const title = time === 'offset' ? 'Allocated since the window opened' : 'Allocated so far';
  const x = {...byteAxis(title, data.timeline.at(-1)?.[time] ?? 0), bounds: 'data'};
  new Chart('timeline', {
    type: 'line',
    data: {datasets},
    options: {
      scales: {x, y},
      plugins: {
        legend: {position: 'right', reverse: true},
        tooltip: tooltip(bytes, (items) => `After ${bytes(items[0].parsed.x)}`),
      },
    },
  });
}

function drawHistogram() {
  const shares = (died, unit) => {
    const rest = [100, ...data.survival.map((row) => row[`surviving_${unit}`] + (row[`unknown_${unit}`] ?? 0))];
    return {label: died, data: [...rest.slice(1).map((share, i) => rest[i] - share), rest.at(-1)]};
  };
  new Chart('histogram', {
    type: 'bar',
    data: {
      labels: [...data.survival.map((row) => `< ${bytes(row.age)}`), isCut ? 'unknown' : 'survives'],
      datasets: [
        {...shares('Objects', 'objects'), backgroundColor: PALETTE[0]},
        {...shares('Bytes', 'bytes'), backgroundColor: PALETTE[1]},
      ],
    },
    options: {scales: {y: percentAxis('Share')}, plugins: {tooltip: tooltip(percent)}},
  });
}

function drawSurvival() {
  const curve = (label, rows, color, borderWidth) => ({
    label,
    data: rows.map((row) => row.surviving_bytes),
    borderColor: color,
    backgroundColor: color,
    borderWidth,
  });
  const types = [...groupRows(data.survival_by_type, 'type')];
  const unknown = {
    label: 'Fate unknown',
    data: data.survival.map((row) => row.surviving_bytes + row.unknown_bytes),
    backgroundColor: UNKNOWN,
    borderWidth: 0,
    fill: 0,
  };
  new Chart('survival', {
    type: 'line',
    data: {
      labels: data.survival.map((row) => bytes(row.age)),
      datasets: [
        curve('All', data.survival, Chart.defaults.color, 3),
        ...types.map(([type, rows], i) => curve(withoutPackages(type), rows, PALETTE[i] ?? GREY, 1.5)),
        ...(isCut ? [unknown] : []),
      ],
    },
    options: {scales: {y: {...percentAxis('Still alive'), max: 100}}, plugins: {tooltip: tooltip(percent)}},
  });
}

// A column is [key, heading, format], with no format for text. Returns a function that narrows the
// table to the rows that hold some text.
function drawTable(container, allRows, allColumns, sortKey) {
  const columns = allColumns.filter(([key]) => allRows.some((row) => row[key] != null));
  const table = append(container, 'table');
  const headings = append(append(table, 'thead'), 'tr');
  const body = append(table, 'tbody');
  let descending = true;
  let wanted = '';

  function fill() {
    const matches = (row) =>
      columns.some(([key, , format]) => !format && row[key]?.toLowerCase().includes(wanted));
    const rank = (row) => row[sortKey] ?? -1;
    const rows = allRows.filter(matches).sort(
        (a, b) => (descending ? -1 : 1) * (Number(rank(a) > rank(b)) - Number(rank(a) < rank(b))));
    columns.forEach(([key], i) => {
      headings.children[i].ariaSort = key !== sortKey ? null : descending ? 'descending' : 'ascending';
    });
    body.replaceChildren();
    for (const row of rows.slice(0, SHOWN_ROWS)) {
      const line = append(body, 'tr');
      for (const [key, , format] of columns) {
        const value = row[key] ?? '';
        append(line, 'td', format ? {textContent: value === '' ? '' : format(value)} :
                                    {textContent: withoutPackages(value), title: value, className: 'text'});
      }
    }
  }

  for (const [key, heading, format] of columns) {
    const onclick = () => {
      descending = key === sortKey ? !descending : Boolean(format);
      sortKey = key;
      fill();
    };
    append(append(headings, 'th', {className: format ? '' : 'text'}), 'button', {textContent: heading, onclick});
  }
  fill();
  return (text) => {
    wanted = text.toLowerCase();
    fill();
  };
}

function drawLeaks() {
  byId('leak-notes').textContent = data.leak_notes.text;
  if (data.leaks.length === 0) {
    byId('leaks').textContent = 'None: no data structure keeps growing.';
    return;
  }
  drawTable(byId('leaks'), data.leaks, [
    ['holder', 'Holder'],
    ['lines', 'Fed by'],
    ['growth_bytes', 'Growth', bytes],
    ['bytes_per_second', 'A second', bytes],
    ['live_bytes', 'Live', bytes],
    ['native_bytes', 'Off the heap', bytes],
    ['shared_with', 'Shared with'],
    ['path', 'Path'],
  ], 'growth_bytes');
}

const LIFE_COLUMNS = [
  ['objects', 'Objects', count],
  ['bytes', 'Bytes', bytes],
  ['peak_live_bytes', 'Peak live', bytes],
  ['life_p50', 'Median life', bytes],
  ['life_p90', '90%', bytes],
  ['life_p99', '99%', bytes],
  ['survivors', 'Survivors', count],
  ['unknown', 'Fate unknown', count],
  ['escaping', 'Outlive frame', percent],
];

function drawLines() {
  byId('lines').parentElement.hidden = data.lines.length === 0;
  byId('lines-note').textContent =
      `Each object counts for the nearest line of your own code. ${data.own_code.text}`;
  drawTable(byId('lines'), data.lines, [['line', 'Line'], ...LIFE_COLUMNS], 'bytes');
}

function drawSites() {
  byId('sites-note').textContent =
      `Of the ${count(data.sites.length)} that allocate most, the first ${SHOWN_ROWS} are shown. ` +
      'Click a heading to sort. Lifetimes are in bytes allocated.';
  const hasLines = data.lines.length > 0;
  const narrow = drawTable(byId('sites'), data.sites, [
    ...(hasLines ? [['line', 'Your line']] : []),
    ['site', 'Site'],
    ['caller', 'Called from'],
    ['type', 'Type'],
    ...LIFE_COLUMNS,
  ], 'bytes');
  byId('search').oninput = (event) => narrow(event.target.value);
}

function frameColor(frame) {
  if (frame.is_type) return '#9fd3c7';
  const hash = [...frame.name].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) % 997, 0);
  return `hsl(${14 + hash % 34} 88% ${68 + hash % 11}%)`;
}

// The frames come parents first, and the first is the root.
function drawFlameGraph() {
  const frames = data.flame.map((frame) => ({...frame, children: []}));
  for (const frame of frames.slice(1)) frames[frame.parent].children.push(frame);
  const graph = byId('flame');
  byId('flame-note').textContent = (run.has_callers ?
      'By call stack.' :
      'By package, class and method; record with --stacks full to see call stacks.') +
      ' Click a frame to zoom in, and the top one to zoom out.';

  function zoom(focus) {
    graph.replaceChildren();
    let deepest = 0;
    const place = (frame, depth, left, width) => {
      const button = append(graph, 'button', {
        textContent: withoutPackages(frame.name),
        title: `${frame.name}\n${bytes(frame.bytes)}, ${percent(100 * frame.bytes / (frames[0].bytes || 1))}`,
        onclick: () => zoom(frame),
      });
      Object.assign(button.style, {
        top: `${depth * FRAME_HEIGHT}px`,
        left: `${left}%`,
        width: `${width}%`,
        background: frameColor(frame),
      });
      deepest = Math.max(deepest, depth);
    };

    const ancestors = [];
    for (let at = focus; at !== frames[0]; at = frames[at.parent]) ancestors.unshift(frames[at.parent]);
    ancestors.forEach((frame, depth) => place(frame, depth, 0, 100));
    const pending = [[focus, ancestors.length, 0, 100]];
    for (const [frame, depth, left, width] of pending) {
      place(frame, depth, left, width);
      let next = left;
      for (const child of frame.children) {
        const childWidth = width * child.bytes / frame.bytes;
        if (childWidth >= 0.2) pending.push([child, depth + 1, next, childWidth]);
        next += childWidth;
      }
    }
    graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
  }
  zoom(frames[0]);
}

const style = getComputedStyle(document.body);
Object.assign(Chart.defaults, {
  animation: false,
  maintainAspectRatio: false,
  color: style.getPropertyValue('--faint'),
  borderColor: style.getPropertyValue('--line'),
});
Object.assign(Chart.defaults.interaction, {mode: 'index', intersect: false});
Chart.defaults.elements.point.radius = 0;
Chart.defaults.plugins.legend.labels.boxWidth = 12;

drawHeader();
drawTimeline();
drawHistogram();
drawSurvival();
drawLeaks();
drawLines();
drawFlameGraph();
drawSites();
