// What `src/report/explorer/` writes. Types with a twin in the ledger have its keys.

declare const dagre: typeof import("@dagrejs/dagre");

type Child = Node | string | number | false | null | undefined | Child[];
type Side = "up" | "down";
type At = { file: string; line: number };
type Point = { x: number; y: number };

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
  /** Nodes. */
  personal: number[];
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
  most: number;
}

interface Card {
  dataset: number;
  rows: number[];
  /** How many of its columns, and of its neighbours, are not drawn. */
  folded: number;
  hidden: Record<Side, number>;
  height: number;
}

/** The edges that one line stands for. */
interface Line {
  from: number;
  to: number;
  edges: number[];
  lit: boolean;
}

interface Scene {
  cards: Map<number, Card>;
  lines: Line[];
  lit: Set<number>;
  /** How many datasets the picked column's path has. */
  reached: number;
  isCut: boolean;
}
