"""Holds the ledger of seeded Rust programs against what they do when rustc has compiled them.

    python3 tests/judges/rust_rules.py FIELDTRACE [PROGRAMS [SEED]]

Each program moves marked values about, and is run for every outcome of its conditions. A marker that arrives in an
output needs an edge or a gap, and a `verified` edge needs its marker to arrive.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# In a statement, each word with a `$` is filled in by chance.
# `$W` is a place to write, `$R` a value, `$I` and `$S` an input as a String and a &str, `$B` a statement and `$L` a label.
# `$P` and `$P2` are two different places, and `$C` and `$C2` two of a Copy type.
PLACES = ["s0", "s1", "p0.x", "p0.y", "p1.x", "n0.pair.x", "n0.z", "t0.0", "t0.1", "v0[0]", "v0[2]"]
SPOTS = ["c0", "c1", "n0.spot"]
STATEMENTS = """
$W = $R;
$W.push_str(&$I);
$W.clear();
$W += &$I;
$W = format!("{}-{}", $R, $R);
{ let inner = $R; $W = format!("<{inner}>"); }
{ let value = $R; $W.clone_from(&value); }
{ let s0 = $R; s1 = s0; }
(s0, s1) = (s1, s0);
{ let (left, _) = ($R, $R); $W = left; }
{ let [_, right] = [$R, $R]; $W = right; }
{ let Pair { y, .. } = p1.clone(); $W = y; }
p0 = Pair { x: $R, ..p1.clone() };
p1 = p0.clone();
n0.pair = p0.clone();
{ let mut copy = n0.clone(); copy.pair.x = $R; $W = copy.z; }
{ let mut copy = v0.clone(); copy[0] = $R; $W = copy[2].clone(); }
{ let all = vec![p0.clone(), p1.clone()]; let mut copy = all.clone(); copy[0].x = $R; $W = all[0].x.clone(); }
$C = $C2;
$C.u = $S;
$C = moved_to($C2, $S);
$C = $C2.with($S);
{ let mut copy = $C; copy.u = $S; $W = copy.v.to_string(); }
{ let copy = $C; $C.u = $S; $W = copy.u.to_string(); }
{ let both = ($S, $S); let mut copy = both; copy.0 = $S; $W = both.0.to_string(); }
{ let both = [$S, $S]; let mut copy = both; copy[1] = $S; $W = both[1].to_string(); }
{ let mut all = vec![$C]; all[0].u = $S; $W = all[0].u.to_string(); }
std::mem::swap(&mut $P, &mut $P2);
std::mem::swap(&mut p0, &mut p1);
{ let old = std::mem::take(&mut $P); $P2 = old; }
{ let new = $R; let old = std::mem::replace(&mut $P, new); $P2 = old; }
{ let new = $R; let target = &mut $W; *target = new; }
{ let new = $R; let target = &mut $W; target.push_str(&new); }
{ let new = $R; let target = &mut p0; target.y = new; }
{ let new = $R; let target = &mut p0; *target = Pair { x: new, y: String::new() }; }
{ let new = $R; let Pair { x, .. } = &mut p1; *x = new; }
{ let new = $R; let (_, second) = &mut t0; second.push_str(&new); }
{ let new = $R; put(&mut $W, new); }
{ let new = $R; put_twice_removed(&mut $W, new); }
{ let new = $R; p0.set_x(new); }
{ let new = $R; p1.reset(new); }
p0.flip();
{ let mut maybe = option($R); let new = $R; if let Some(inner) = &mut maybe { *inner = new; } $W = maybe.unwrap_or_default(); }
{ let mut maybe = option($R); let new = $R; if let Some(inner) = maybe.as_mut() { inner.push_str(&new); } $W = maybe.unwrap_or_default(); }
{ let mut maybe = option($R); let old = maybe.replace($R); $P = old.unwrap_or_default(); $P2 = maybe.unwrap(); }
{ let mut maybe = option($R); let old = maybe.take(); $P = old.unwrap_or_default(); $P2 = maybe.unwrap_or_default(); }
{ let mut maybe = option($R); maybe.get_or_insert($R); $W = maybe.unwrap(); }
$W = option($R).unwrap_or($R);
$W = option($R).map(|_| $R).unwrap_or_default();
$W = option($R).or(option($R)).unwrap_or_default();
$W = match option($R) { Some(inner) => inner, None => $R };
$W = match result($R, $R) { Ok(_) => String::new(), Err(error) => error };
$W = result($R, $R).map(|_| String::new()).unwrap_or_else(|error| error);
$W = tried(result($R, $R), $R).unwrap_or_default();
$W = match shape($R, $R) { Shape::One(inner) => inner, Shape::Named { .. } => String::new() };
{ let Shape::Named { inner } = shape($R, $R) else { break 'all; }; $W = inner; }
cell.replace($R);
{ let new = $R; *cell.borrow_mut() = new; }
{ let new = $R; same_cell.borrow_mut().push_str(&new); }
$W = same_cell.borrow().clone();
{ let new = $R; let mut guard = lock.lock().unwrap(); *guard = new; }
$W = lock.lock().unwrap().clone();
{ let small = Cell::new($S); small.set($S); $W = small.get().to_string(); }
{ let mut value = $S; let read = move || value; value = $S; $P = read().to_string(); $P2 = value.to_string(); }
{ let mut value = $S; let mut change = move |new| value = new; change($S); $W = value.to_string(); }
{ let mut value = $S; let mut change = |new| value = new; change($S); $W = value.to_string(); }
{ let mut spot = $C; let read = move || spot.u; spot.u = $S; $W = read().to_string(); }
{ let read = keeper($R); $W = read(); }
for item in v0.iter_mut() { *item = $I; }
for item in &mut v0 { item.push_str(&$I); }
v0.iter_mut().for_each(|item| item.clear());
{ let new = $R; if let Some(item) = v0.get_mut(2) { item.push_str(&new); } }
{ let mut maybe = option($R); let new = $R; maybe.as_mut().map(|inner| *inner = new); $W = maybe.unwrap_or_default(); }
{ let mut map = HashMap::from([("k", $R)]); for item in map.values_mut() { *item = $I; } $W = map["k"].clone(); }
{ let new = $R; let change = |target: &mut String| *target = new; change(&mut $W); }
$W = v0[1..2].concat();
v0.swap(0, 2);
v0.reverse();
v0 = v0.iter().map(|item| item.clone()).rev().collect();
$W = v0.iter().skip(1).take(1).cloned().collect::<Vec<_>>().join("");
$W = v0.iter().fold($R, |all, item| all + item);
$W = v0.last().unwrap().clone();
$W = v0.iter().next().unwrap().clone();
$W = vec![$R; 2].concat();
{ let mut all = vec![$R, $R]; all.insert(0, $R); all.remove(1); $W = all[1].clone(); }
{ let mut all = vec![$R]; all.append(&mut vec![$R]); $W = all[1].clone(); }
{ let mut map = HashMap::new(); map.insert("k", $R); map.insert("l", $R); $W = map["l"].clone(); }
{ let mut map = HashMap::new(); map.insert("k", $R); let new = $R; *map.get_mut("k").unwrap() = new; $W = map["k"].clone(); }
{ let mut map = HashMap::new(); map.insert("k", $R); map.entry("k").or_insert($R); $W = map["k"].clone(); }
assign!(p0, y, $R);
$W = second!($R, $R);
{ let kept = $R; $W = shadowed!(kept, $R); }
if coin() { $B }
if coin() { $B } else { $B }
$L: for _ in 0..rounds() { for _ in 0..rounds() { if coin() { $W = $I; break $L; } } $W = $I; }
$L: for _ in 0..rounds() { for _ in 0..rounds() { if coin() { $W = $I; continue $L; } } $W = $I; }
$L: { $B if coin() { break $L; } $B }
$W = $L: loop { loop { if coin() { break $L $R; } break; } break $R; };
""".strip().splitlines()

PRELUDE = """
use std::{cell::{Cell, RefCell}, collections::HashMap, rc::Rc, sync::Mutex};
use crate::{coin, rounds};
#[derive(Clone)] pub struct Pair { x: String, y: String }
#[derive(Clone, Copy)] pub struct Spot { u: &'static str, v: &'static str }
#[derive(Clone)] pub struct Nest { pair: Pair, spot: Spot, z: String }
enum Shape { One(String), Named { inner: String } }
impl Pair {
    fn set_x(&mut self, x: String) { self.x = x; }
    fn reset(&mut self, y: String) { *self = Pair { x: String::new(), y }; }
    fn flip(&mut self) { std::mem::swap(&mut self.x, &mut self.y); }
}
impl Spot { fn with(mut self, v: &'static str) -> Self { self.v = v; self } }
fn moved_to(mut spot: Spot, u: &'static str) -> Spot { spot.u = u; spot }
fn put(target: &mut String, new: String) { *target = new; }
fn put_twice_removed(target: &mut String, new: String) { put(target, new) }
fn option(value: String) -> Option<String> { if coin() { Some(value) } else { None } }
fn result(value: String, error: String) -> Result<String, String> { if coin() { Ok(value) } else { Err(error) } }
fn tried(given: Result<String, String>, other: String) -> Result<String, String> { given?; Ok(other) }
fn shape(one: String, inner: String) -> Shape { if coin() { Shape::One(one) } else { Shape::Named { inner } } }
fn keeper(value: String) -> impl Fn() -> String { move || value.clone() }
macro_rules! assign { ($holder:ident, $field:ident, $value:expr) => { $holder.$field = $value; } }
macro_rules! second { ($first:expr, $($rest:expr),+) => { [$($rest),+].concat() } }
macro_rules! shadowed { ($name:ident, $other:expr) => {{ let kept = $other; drop(kept); $name.clone() }} }
"""
START = """
let (mut s0, mut s1) = ($I, $I);
let (mut p0, mut p1) = (Pair { x: $I, y: $I }, Pair { x: $I, y: $I });
let (mut c0, mut c1) = (Spot { u: $S, v: $S }, Spot { u: $S, v: $S });
let mut n0 = Nest { pair: Pair { x: $I, y: $I }, spot: Spot { u: $S, v: $S }, z: $I };
let (mut t0, mut v0) = (($I, $I), vec![$I, $I, $I]);
let (cell, lock) = (Rc::new(RefCell::new($I)), Mutex::new($I));
let same_cell = cell.clone();
"""
OUTPUTS = [
    *PLACES,
    *("p1.y", "n0.pair.y", "v0[1]", "cell.borrow()", "lock.lock().unwrap()"),
    *(f"{spot}.{member}" for spot in SPOTS for member in "uv"),
]
INPUTS = 60

# Runs each program once for every sequence of answers that `coin` can give.
DRIVER = """
#![allow(warnings)]
mod programs;
use std::{cell::RefCell, collections::BTreeSet};
thread_local!(static TOSSES: RefCell<(Vec<bool>, usize)> = RefCell::default());
fn coin() -> bool {
    TOSSES.with_borrow_mut(|(all, next)| { if *next == all.len() { all.push(false); } *next += 1; all[*next - 1] })
}
fn rounds() -> usize { if !coin() { 0 } else if coin() { 1 } else { 2 } }
fn main() {
    for (number, program) in programs::ALL.iter().enumerate() {
        let mut seen = BTreeSet::new();
        loop {
            for (output, text) in program(&programs::MARKED).all().into_iter().enumerate() {
                seen.extend(text.split('#').skip(1).step_by(2).map(|marker| (output, marker.to_owned())));
            }
            let is_done = TOSSES.with_borrow_mut(|(all, next)| {
                *next = 0;
                while all.last() == Some(&true) { all.pop(); }
                all.last_mut().map(|last| *last = true).is_none()
            });
            if is_done { break; }
        }
        for (output, marker) in seen { println!("{number} {marker} o{output}"); }
    }
}
"""

Hop = tuple[int, str, str]


class Writer:
    """Fills in the statements of one program. Each use of an input takes a new one."""

    def __init__(self, chance: random.Random) -> None:
        self.chance, self.inputs, self.labels = chance, 0, 0

    def fill(self, template: str) -> str:
        self.labels += 1
        plain = [place for place in PLACES if "[" not in place]
        words = {"L": f"'l{self.labels}"}
        words["P"], words["P2"] = self.chance.sample(plain, 2)
        words["C"], words["C2"] = self.chance.sample(SPOTS, 2)
        return re.sub(r"\$([A-Z]2?)", lambda found: words.get(found[1]) or self.word(found[1]), template)

    def word(self, name: str) -> str:
        if name == "W":
            return self.chance.choice(PLACES)
        if name == "B":
            return self.fill(self.chance.choice([one for one in STATEMENTS if not re.search(r"\$[BL]|'all", one)]))
        if name == "R" and self.chance.random() < 0.6:
            return f"{self.chance.choice(PLACES)}.clone()"
        self.inputs += 1
        return f"given.i{self.inputs % INPUTS}" + ("" if name == "S" else ".to_string()")


def program(number: int, seed: int) -> str:
    """The first programs have one statement each, so that every kind is run."""
    writer = Writer(random.Random(f"{seed} {number}"))
    start = writer.fill(START).replace("\n", " ")
    chosen = [STATEMENTS[number]] if number < len(STATEMENTS) else writer.chance.sample(STATEMENTS, 4)
    outputs = ", ".join(f"o{index}: {place}.to_string()" for index, place in enumerate(OUTPUTS))
    body = "\n".join(writer.fill(statement) for statement in chosen)
    return f"pub fn p{number}(given: &In) -> Out {{{start}'all: {{\n{body}\n}} let out = Out {{ {outputs} }}; out }}\n"


def shared_code(programs: list[str]) -> str:
    inputs, outputs = [f"i{n}" for n in range(INPUTS)], [f"o{n}" for n in range(len(OUTPUTS))]
    return "\n".join(
        [
            PRELUDE,
            "#[cfg_attr(served, derive(serde::Deserialize))]",
            "pub struct In { " + ", ".join(f"{name}: &'static str" for name in inputs) + " }",
            "#[cfg_attr(served, derive(serde::Serialize))]",
            "pub struct Out { " + ", ".join(f"{name}: String" for name in outputs) + " }",
            "impl Out { pub fn all(self) -> Vec<String> { vec![" + ", ".join(f"self.{o}" for o in outputs) + "] } }",
            "pub const MARKED: In = In { " + ", ".join(f'{name}: "#{name}#"' for name in inputs) + " };",
            "pub const ALL: &[fn(&In) -> Out] = &[" + ", ".join(f"p{n}" for n in range(len(programs))) + "];",
            *programs,
        ]
    )


def arrivals(folder: Path) -> set[Hop]:
    (folder / "main.rs").write_text(DRIVER)
    subprocess.run(["rustc", "--edition", "2021", "-o", "programs", "main.rs"], cwd=folder, check=True)
    printed = subprocess.run([folder / "programs"], check=True, capture_output=True, text=True).stdout
    return {(int(number), marker, output) for number, marker, output in map(str.split, printed.splitlines())}


def ledger(binary: str, folder: Path, count: int) -> tuple[dict[Hop, set[str]], set[int]]:
    """The classes of each hop, and the programs that have a gap."""
    handler = "async fn h{0}(Json(given): Json<programs::In>) -> Json<programs::Out> {{ Json(programs::p{0}(&given)) }}"
    routes = "".join(f'let app = app.route("/{n}", post(h{n}));' for n in range(count))
    lines = ["mod programs;", "use axum::{Json, Router, routing::post};", *map(handler.format, range(count))]
    (folder / "main.rs").write_text("\n".join([*lines, f"fn main() {{ let app = Router::new(); {routes} }}"]))
    scan = subprocess.run([binary, "scan", "-C", folder, "--format", "json"], check=True, capture_output=True)
    found = json.loads(scan.stdout)
    number_in = re.compile(r"POST /(\d+)")
    hops: dict[Hop, set[str]] = {}
    for edge in found["edges"]:
        [number] = number_in.findall(edge["to"]["dataset"])
        hop = (int(number), edge["from"]["field"].split(".")[-1], edge["to"]["field"].split(".")[-1])
        hops.setdefault(hop, set()).add(edge["class"])
    gaps = {int(number) for gap in found["gaps"] for number in number_in.findall(json.dumps(gap))}
    return hops, gaps


def main(binary: str, count: str = "160", seed: str = "1") -> None:
    programs = [program(number, int(seed)) for number in range(int(count))]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "programs.rs").write_text(shared_code(programs))
        real = arrivals(folder)
        hops, gaps = ledger(binary, folder, len(programs))
    faults = [(hop, "arrives with no edge or gap") for hop in real - hops.keys() if hop[0] not in gaps]
    faults += [(hop, "is verified and never arrives") for hop in hops.keys() - real if "verified" in hops[hop]]
    for number in sorted({hop[0] for hop, _ in faults}):
        print(f"\nProgram {number}:", *programs[number].splitlines()[1:-1], sep="\n    ")
        for (_, marker, output), fault in sorted(one for one in faults if one[0][0] == number):
            print(f"  {marker} -> {OUTPUTS[int(output[1:])]} {fault}")
    verified = sum("verified" in hops.get(hop, ()) for hop in real)
    print(
        f"{len(programs)} programs, {len(real)} hops, {verified} verified, {len(gaps)} with a gap, {len(faults)} faults"
    )
    sys.exit(bool(faults) or not verified)


if __name__ == "__main__":
    main(*sys.argv[1:])
