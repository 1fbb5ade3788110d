// What `src/report/explorer/` writes. Types with a twin in the ledger have its keys.

declare const dagre: typeof import("@dagrejs/dagre");

type Child = Node | string | number | false | null | undefined | Child[];
type Side = "up" | "down";
type At = { file: string; line: number };
type Point = { x: number; y: number };
type Size = { width: number; height: number };

/** All that search and drawing need. The rest is read in parts, when it is looked at. */
interface Core {
  title: string;
  version: string;
  /** `link` has `{file}` and `{line}` in it. */
  sources: { root: string; commit?: string; dirty?: boolean; link?: string }[];
  scope: [string, string][];
  classes: string[];
  transforms: string[];
  /** The transforms from this one on only steer. */
  steering: number;
  datasets: Outline[];
  /** Three numbers for each edge: two nodes, and its bits. Sorted by the target's dataset. */
  edges: number[];
  /** Nodes: every copy of personal data, and the fields that `privacy` counts, from which they start. */
  personal: number[];
  origins: number[];
  causes: Cause[];
  counts: { gaps: number; blind: number; errors: number; warnings: number };
}

interface Outline {
  id: string;
  name: string;
  kind: string;
  system: string;
  folder: string;
  complete: boolean;
  fields: string[];
  owners: string[];
  tags: string[];
  /** By the field's place. */
  field_tags: [number, string][];
  /** How many gaps hide what fills it, and what reads it. */
  gaps: Record<Side, number>;
  part: number;
}

interface Field {
  name: string;
  type?: string;
  nullable?: boolean;
  default?: string;
  description?: string;
  tags?: string[];
  at?: At;
}

interface Detail {
  at?: At;
  description?: string;
  aliases: string[];
  facts: [string, string][];
  fields: Field[];
  history: { field: string; text: string; at: At }[];
  contracts: {
    name: string;
    format: string;
    at: At;
    class: string;
    why: string;
    facts: [string, string][];
  }[];
  health: { text: string; outcome: string; run: string }[];
  findings: Finding[];
  gaps: Record<Side, Gap[]>;
  /** Those that lead into it, in the order of the core: notes, then file, line, expression and transform of each step. */
  edges: number[][][];
  /** What all but the lines of `edges` point at. */
  texts: string[];
}

interface Hop {
  steps: (At & { expression?: string; transform?: string })[];
  notes: string[];
}

interface Gap {
  at: At;
  code: string;
  message: string;
  next: string;
  dataset?: string | null;
}

interface Cause {
  cause: string;
  code: string;
  next: string;
  count: number;
  datasets: number;
  downstream: number;
  gaps: Gap[];
}

interface Finding {
  rule: string;
  level: string;
  message: string;
  fix: string;
  at: At;
  node?: number | null;
  sink?: number | null;
  /** The two nodes of each hop. */
  path: number[][];
  owners: string[];
}

interface Origin {
  confirmed: boolean;
  /** Itself first. */
  copies: {
    node: number;
    form: string;
    erasure: string;
    reason: string;
    class: string;
    retention?: string;
  }[];
}

/** What the graph is asked to show. */
interface Query {
  dataset: number;
  /** The picked column, or -1. */
  node: number;
  /** The weakest class that is followed. */
  least: number;
  role: string;
  personal: boolean;
  /** One entry for each press of an expand button. */
  expanded: [number, Side][];
  opened: Set<number>;
  /** The id of a folded box, for each press on one. */
  unfolded: string[];
  /** "all", "folded", or nothing for whichever fits. */
  draw: string;
}

/** What a walk to one side finds. */
interface Path {
  /** Those that light up. */
  nodes: Set<number>;
  edges: Set<number>;
  /** How far away each node is at which the walk arrives. */
  hops: Map<number, number>;
  /** Those from which it goes on. */
  onward: Set<number>;
}

interface Reach extends Path {
  /** The nodes in each dataset but the picked one. */
  places: Map<number, number[]>;
  /** The datasets that are origins, or sinks. */
  ends: Set<number>;
  /** The nodes that make them so. */
  endNodes: Set<number>;
}

interface Folder {
  path: string[];
  members: number[];
  /** Some of the folder's datasets are in other groups. */
  isRest: boolean;
  /** What sets their names apart, if no subfolder does. */
  pattern: string;
}

interface Card {
  id: string;
  dataset: number;
  members: number[];
  rows: number[];
  /** How many of its columns, and of its neighbours, are not drawn. */
  folded: number;
  foldedOnPath: number;
  hidden: Record<Side, number>;
  height: number;
}

interface FolderBox {
  id: string;
  folder: Folder;
  title: string;
  canUnfold: boolean;
  members: number[];
  height: number;
}

type Box = Card | FolderBox;

/** `node` is -1 on a folder, and `y` counts from the top of the box. */
type Port = { box: Box; node: number; y: number };

/** The edges that one line stands for. */
interface Line {
  from: Port;
  to: Port;
  edges: number[];
  lit: boolean;
}

interface Scene {
  boxes: Box[];
  lines: Line[];
  lit: Set<number>;
  isFolded: boolean;
  /** The same boxes, if it is folded. */
  columns?: { key: string; title: string; boxes: Box[] }[];
}

/** The place of a box or a lane, before the columns are wrapped. */
type Slot = { rank: number; y: number; height: number };
type Route = { d: string; start: Point; middle: Point; end: Point; isLoop?: boolean };

interface Layout extends Size {
  box(id: string): Point & Size;
  /** From one box to another, at these depths. */
  route(from: string, fromY: number, to: string, toY: number): Route;
}

type Drawing = { reach: Record<Side, Reach>; scene: Scene; layout: Layout };

/** One entry of the browser's history. The graph is drawn anew, and keeps only its panel. */
interface Visit {
  page?: { title: string; element: HTMLElement };
  panel?: HTMLElement;
  /** What took the place of the box that was pressed. */
  heir?: Element | null;
  left?: { scroll: number[]; camera: Point & { scale: number }; focus: Element | null };
}
