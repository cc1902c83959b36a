// One trace as a timeline: a lane for its spans, and one for each thread.

import { figureList, showDetails } from "details";
import { button, byId, cached, element, hint, keepingFocus } from "dom";
import { formatDuration, formatRound, formatTime, plural } from "format";
import { briefly, fitName, textWidth } from "names";
import { profile } from "profile";
import { parseRange, show, view } from "view";

const ROW_HEIGHT = 22;
const SHORTEST_NS = 100;
const STATES = {
  running: "running",
  queued: "waiting for a CPU",
  blocked: "blocked",
  off: "off the CPU",
  suspended: "suspended",
};

/** @typedef {{call: Call, number: number, isTask: boolean}} Bar */
/** @typedef {[state: keyof typeof STATES, ns: number][]} States */

/** The bars of each lane, in rows. A call lies below those that it is inside of. */
const lanesOf = cached((/** @type {Trace} */ trace) => {
  const bars = [trace.root, ...trace.tasks, ...trace.calls].map((call, number) => ({
    call,
    number,
    isTask: number > 0 && number <= trace.tasks.length,
  }));
  const depthOf = (/** @type {Call} */ call) => profile.tracePaths[call.path].length;
  /** @type {Map<string, Bar[][]>} */
  const lanes = new Map();
  for (const bar of bars.toSorted(
    (a, b) => a.call.start - b.call.start || b.call.wall - a.call.wall,
  )) {
    const isSpan = bar.call.span && !bar.isTask;
    const name = isSpan ? "spans" : `thread ${bar.call.tid}`;
    const rows = lanes.get(name) ?? [];
    lanes.set(name, rows);
    const isFree = (/** @type {Bar | undefined} */ last) =>
      !last || last.call.start + last.call.wall <= bar.call.start;
    let row = isSpan ? Math.max(depthOf(bar.call) - depthOf(trace.root), 0) : 0;
    while (!isFree(rows[row]?.at(-1))) ++row;
    (rows[row] ??= []).push(bar);
  }
  return { bars, lanes };
});

/**
 * What a call's time went to. Only the amounts are known, and not their order.
 * @param {Bar} bar
 * @returns {States}
 */
function statesOf({ call: { wall, cpu, queued, span }, isTask }) {
  if (cpu === undefined || (span && !isTask)) return [];
  const running = Math.min(cpu, wall);
  if (queued === undefined)
    return [
      ["running", running],
      ["off", wall - running],
    ];
  const waiting = Math.min(queued, wall - running);
  return [
    ["running", running],
    ["queued", waiting],
    ["blocked", wall - running - waiting],
  ];
}

/**
 * The stretches in which no thread worked for a traced span.
 * @param {Trace} trace
 */
function suspensions({ root, tasks, calls }) {
  if (!root.span) return [];
  const gaps = [];
  let busyUntil = 0;
  const work = [...tasks, ...calls.filter(({ span }) => !span), { start: root.wall, wall: 0 }];
  for (const { start, wall } of work.sort((a, b) => a.start - b.start)) {
    if (Math.min(start, root.wall) > busyUntil) gaps.push([busyUntil, Math.min(start, root.wall)]);
    busyUntil = Math.max(busyUntil, start + wall);
  }
  return gaps;
}

/** @param {Bar} bar */
function nameOf({ call, isTask }) {
  return (isTask ? "task of " : "") + profile.tracePaths[call.path].at(-1);
}

/** @type {(bar: Bar) => Figures} */
const figuresOf = (bar) => [
  ["wall", formatDuration(bar.call.wall)],
  ...statesOf(bar).map(
    ([state, ns]) => /** @type {Figures[0]} */ ([STATES[state], formatDuration(ns)]),
  ),
];

/**
 * Keeps a range inside the trace, and puts it in the address.
 * @param {Trace} trace
 * @param {number} from
 * @param {number} length
 * @param {string} [gesture]
 */
function showTimes({ id, root: { wall } }, from, length, gesture) {
  const size = Math.round(Math.min(Math.max(length, SHORTEST_NS), wall));
  const start = Math.round(Math.max(Math.min(from, wall - size), 0));
  show({ trace: id, times: size === wall ? "" : `${start}-${start + size}` }, gesture);
}

/** @param {Trace} trace */
function timesOf(trace) {
  const [from, to] = parseRange(view.times) ?? [0, trace.root.wall];
  return [from, Math.max(to - from, 1)];
}

/** @type {(trace: Trace, factor: number, around?: number, gesture?: string) => void} */
function zoom(trace, factor, around = 0.5, gesture = "") {
  const [from, length] = timesOf(trace);
  showTimes(trace, from + around * length * (1 - factor), length * factor, gesture);
}

/** @type {(from: number, length: number, pixels: number) => HTMLElement} */
function drawAxis(from, length, pixels) {
  const least = (length * 90) / pixels;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = Math.max(decade * ([1, 2, 5].find((n) => n * decade >= least) ?? 10), 1);
  const axis = element("div", { class: "axis" });
  const first = Math.ceil(from / step) * step;
  // Far in, three digits would not tell the ticks apart, so they count from the first.
  const isFar = from + length > 100 * step;
  for (let n = 0; n < 40 && first + n * step < from + length * (1 - 40 / pixels); ++n) {
    const ns = first + n * step;
    axis.append(
      element(
        "span",
        { style: `left:${((ns - from) / length) * pixels}px` },
        isFar && n > 0 ? `+${formatRound(n * step)}` : formatRound(ns),
      ),
    );
  }
  return axis;
}

/** @type {(trace: Trace, bar: Bar, x: (ns: number) => number, pixels: number) => HTMLElement} */
function drawBar(trace, bar, x, pixels) {
  const { start, wall, span } = bar.call;
  const clipped = (/** @type {number} */ ns) => Math.min(Math.max(x(ns), 0), pixels);
  const [left, width] = [clipped(start), Math.max(clipped(start + wall) - clipped(start), 2)];
  const title = `${briefly(nameOf(bar))}: ${figuresOf(bar)
    .map((pair) => pair.join(" "))
    .join(", ")}`;
  const made = button(
    `call ${bar.number}`,
    "",
    () => show({ trace: trace.id, call: String(bar.number) }),
    {
      class: span && !bar.isTask ? "call span" : "call",
      title,
      style: `left:${left}px;width:${width}px`,
      tabindex: width > 8 ? 0 : -1,
      "aria-pressed": bar.number === Number(view.call),
    },
  );
  made.ondblclick = () => showTimes(trace, start - wall / 20, wall * 1.1);
  /** @type {(state: string, from: number, to: number) => void} */
  const paint = (state, from, to) => {
    if (to - from >= 0.5)
      made.append(element("i", { class: state, style: `left:${from}px;width:${to - from}px` }));
  };
  let done = 0;
  for (const [state, ns] of statesOf(bar))
    paint(state, (done / wall) * width, ((done += ns) / wall) * width);
  for (const [from, to] of bar.number === 0 ? suspensions(trace) : []) {
    paint("suspended", clipped(from) - left, clipped(to) - left);
  }
  const duration = ` ${formatDuration(wall)}`;
  const figure = width > textWidth(duration) + 60 ? duration : "";
  if (width > 30) made.append(fitName(nameOf(bar), width - 8 - textWidth(figure)) + figure);
  return made;
}

/** @type {(trace: Trace, box: HTMLElement) => void} */
function drawLanes(trace, box) {
  const [from, length] = timesOf(trace);
  const pixels = Math.max(box.clientWidth, 100);
  const x = (/** @type {number} */ ns) => ((ns - from) / length) * pixels;
  const lines = [drawAxis(from, length, pixels)];
  for (const [name, rows] of lanesOf(trace).lanes) {
    lines.push(element("h3", {}, name));
    for (const row of rows.filter(Boolean)) {
      const line = element("div", {
        class: "lane",
        "data-lane": name,
        style: `height:${ROW_HEIGHT}px`,
      });
      let covered = -Infinity; // A sliver that would lie on the one before it is left out.
      for (const bar of row) {
        const [left, right] = [x(bar.call.start), x(bar.call.start + bar.call.wall)];
        if (right < 0 || left > pixels || right < covered) continue;
        covered = Math.max(right, left + 3);
        line.append(drawBar(trace, bar, x, pixels));
      }
      lines.push(line);
    }
  }
  const { scrollTop } = box;
  box.replaceChildren(...lines);
  box.scrollTop = scrollTop;
}

/** @type {(trace: Trace, box: HTMLElement) => void} */
function listen(trace, box) {
  /** @type {(share: number) => void} */
  const pan = (share) => {
    const [from, length] = timesOf(trace);
    showTimes(trace, from + share * length, length, "timeline");
  };
  box.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey && box.scrollHeight > box.clientHeight) return;
      event.preventDefault();
      const around = (event.clientX - box.getBoundingClientRect().left) / box.clientWidth;
      zoom(trace, 2 ** (event.deltaY / 200), around, "timeline");
    },
    { passive: false },
  );
  box.onpointermove = (event) => {
    if (event.buttons === 1 && event.movementX !== 0) pan(-event.movementX / box.clientWidth);
  };
  box.onkeydown = (event) => {
    const factor = { "+": 0.5, "=": 0.5, "-": 2, 0: 1e18 }[event.key];
    const share = { ArrowLeft: -0.2, ArrowRight: 0.2 }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (factor) zoom(trace, factor, 0.5, "timeline");
    if (share) pan(share);
  };
}

/** @type {(trace: Trace, bar: Bar) => HTMLElement[]} */
function describeCall(trace, bar) {
  const figures = figuresOf(bar);
  const suspended = suspensions(trace).reduce((sum, [from, to]) => sum + to - from, 0);
  if (bar.number === 0 && trace.root.span && trace.omittedCalls === 0) {
    figures.push(["suspended", formatDuration(suspended)]);
  }
  const counters = (bar.call.counters ?? []).filter(([, text]) => text !== "0" && text !== "~0");
  return [
    element("b", {}, [briefly(nameOf(bar)), ...(bar.call.tags ?? [])].join("  ")),
    figureList([["at", formatDuration(bar.call.start)], ...figures, ...counters]),
  ];
}

/** @param {Trace} trace */
function remarks(trace) {
  const hottest = trace.samples.toSorted((a, b) => b[1] - a[1]).slice(0, 3);
  return ["The colours under a call are amounts, in no order. A short call has none."]
    .concat(
      trace.omittedCalls === 0
        ? []
        : `Not listed: ${plural(trace.omittedCalls, "call")}, ${formatDuration(trace.omittedNs)}.`,
    )
    .concat(
      hottest.length === 0
        ? []
        : `Samples: ${hottest.map(([name, count]) => `${count} in ${briefly(name)}`).join(", ")}.`,
    )
    .join(" ");
}

/** @type {Trace | undefined} */
let opened;

/** @param {Trace} trace */
export function describeTrace(trace) {
  if (opened !== trace || !byId("timeline")) {
    opened = trace;
    const box = element("div", {
      id: "timeline",
      tabindex: 0,
      "data-home": true,
      "aria-label": "Timeline: + and - zoom, and the arrow keys move",
    });
    listen(trace, box);
    const tools = element(
      "div",
      { class: "bar" },
      button("in", "Zoom in", () => zoom(trace, 0.5)),
      button("out", "Zoom out", () => zoom(trace, 2)),
      button("fit", "Fit", () => show({ times: "" })),
      hint("Drag to move; double-click a call to fill the view."),
      element(
        "span",
        { class: "keys" },
        ...Object.entries(STATES)
          .filter(([state]) =>
            state === "suspended"
              ? trace.root.span
              : lanesOf(trace).bars.some((bar) => statesOf(bar).some(([had]) => had === state)),
          )
          .map(([state, words]) => element("span", { class: `key ${state}` }, words)),
      ),
    );
    showDetails(
      profile.tracePaths[trace.root.path],
      [element("span", { class: "hint" }, `${formatTime(trace.began)} UTC · pid ${trace.pid}`)],
      [
        element(
          "div",
          { class: "trace" },
          element("p", { id: "sentence" }, trace.sentence),
          tools,
          box,
          element("div", { id: "call" }),
          hint(remarks(trace)),
        ),
      ],
    );
  }
  const { bars } = lanesOf(trace);
  byId("call").replaceChildren(...describeCall(trace, bars[Number(view.call)] ?? bars[0]));
  keepingFocus(() => drawLanes(trace, byId("timeline")));
}
