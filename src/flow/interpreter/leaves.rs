//! Collects the tracked values inside a value, each with its member path.

use std::rc::Rc;

use super::Interpreter;
use super::collections::{dynamic_keys_cell, shadowed_names};
use super::heap::{CellKey, ObjectRef};
use super::tracked::TrackedValue;
use super::value::{Atom, TextPart, Value};
use crate::flow::findings::FlowKind;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, Transform};
use crate::limits;

/// The parts that are visited for what a value contains.
const CONTENT_PARTS: usize = limits::VALUE_PARTS / 20;
const MAX_OBJECT_DEPTH: usize = 3 * limits::MEMBER_DEPTH;

/// How an object is used, which decides the members that it exposes.
#[derive(Clone, Copy, PartialEq)]
pub enum UseKind {
    /// Its stored cells. No hook runs.
    Contents,
    /// Its stored cells, each under its name, as when it is handed to a summary.
    Passed,
    /// Its serialized form, as when it is stored or sent.
    Serialized,
    /// As an operand. A row or an instance exposes only its stored cells.
    Operand,
    Printed,
    DebugPrinted,
}

pub type Leaf = (Vec<Sym>, Rc<TrackedValue>);

struct LeafWalk {
    use_kind: UseKind,
    path: Vec<Sym>,
    visiting: Vec<usize>,
    budget: usize,
    leaves: Vec<Leaf>,
    is_truncated: bool,
    is_in_text: bool,
}

impl LeafWalk {
    fn cap_at_inferred_from(&mut self, start: usize) {
        for (_, tracked) in &mut self.leaves[start..] {
            *tracked = tracked.capped_at(Class::Inferred).into();
        }
    }
}

impl Interpreter {
    pub fn leaves(&mut self, value: &Value, sight: UseKind) -> Vec<Leaf> {
        let walk = self.walk_leaves(value, sight);
        if walk.is_truncated && sight != UseKind::Contents {
            self.record_limit_gap("a value has too many parts or sources to follow them all");
        }
        walk.leaves
    }

    fn walk_leaves(&mut self, value: &Value, sight: UseKind) -> LeafWalk {
        let left = if sight == UseKind::Contents { CONTENT_PARTS } else { limits::VALUE_PARTS };
        let mut walk = LeafWalk {
            use_kind: sight,
            path: Vec::new(),
            visiting: Vec::new(),
            budget: left,
            leaves: Vec::new(),
            is_truncated: false,
            is_in_text: false,
        };
        self.visit(value, &mut walk);
        self.spend_fuel((left - walk.budget) / 2);
        walk
    }

    pub fn contains_tracked(&mut self, value: &Value) -> bool {
        let mut budget = CONTENT_PARTS;
        let is_found = holds_tracked(value, &mut Vec::new(), &mut budget);
        self.spend_fuel((CONTENT_PARTS - budget) / 2);
        is_found
    }

    /// Keeps only the atoms that contain a tracked value.
    pub fn filter_tracked(&mut self, value: &Value) -> Value {
        value
            .atoms()
            .iter()
            .filter(|&atom| self.contains_tracked(&atom.clone().into()))
            .cloned()
            .collect()
    }

    /// A value derived from every tracked part of `value`.
    pub fn derive(&mut self, value: &Value, transform: Transform, class: Class) -> Value {
        let leaves = self.leaves(
            value,
            if class == Class::Verified { UseKind::Operand } else { UseKind::Contents },
        );
        let one = |(path, tracked): &Leaf| {
            let mut made = self.with_transform(tracked, transform, class);
            made.kind.keeps_members &= path.is_empty();
            Value::from(made)
        };
        leaves.iter().map(one).collect::<Value>().or_unknown()
    }

    fn visit(&mut self, value: &Value, walk: &mut LeafWalk) {
        for atom in value.atoms() {
            if walk.budget == 0 {
                walk.is_truncated = true;
                return;
            }
            walk.budget -= 1;
            match atom {
                Atom::Tracked(tracked) => walk.leaves.push((walk.path.clone(), tracked.clone())),
                Atom::Concat(parts) => {
                    let was_in_text = std::mem::replace(&mut walk.is_in_text, true);
                    for part in parts.iter() {
                        if let TextPart::Placeholder(value) = part {
                            self.visit(value, walk);
                        }
                    }
                    walk.is_in_text = was_in_text;
                }
                Atom::Err(error)
                    if !matches!(walk.use_kind, UseKind::Serialized | UseKind::Operand) =>
                {
                    self.visit(error, walk)
                }
                Atom::Object(_) if walk.visiting.len() >= MAX_OBJECT_DEPTH => {
                    walk.is_truncated = true
                }
                Atom::Object(object) if !walk.visiting.contains(&object.id()) => {
                    walk.visiting.push(object.id());
                    let start = walk.leaves.len();
                    self.visit_object(object, walk);
                    walk.visiting.pop();
                    if walk.use_kind == UseKind::Serialized && walk.leaves.len() == start {
                        self.note_empty_object(object);
                    }
                }
                // Beside data or an object, it is usually that same thing, reached by another path.
                Atom::Unknown(origin)
                    if walk.use_kind == UseKind::Serialized
                        && (origin.is_some() || walk.path.is_empty() && !walk.is_in_text)
                        && !value
                            .any(|atom| matches!(atom, Atom::Tracked(_) | Atom::Object(_))) =>
                {
                    self.note_unknown_part(*origin)
                }
                Atom::Overflow => walk.is_truncated = true,
                _ => {}
            }
        }
    }

    fn visit_object(&mut self, object: &ObjectRef, walk: &mut LeafWalk) {
        let own = Value::from(object.clone());
        let hooks = match walk.use_kind {
            UseKind::Contents | UseKind::Passed => &[][..],
            UseKind::Operand
                if object.class.definition.is_some() && self.frontend.has_inheritance() =>
            {
                let start = walk.leaves.len();
                walk.use_kind = UseKind::Contents;
                self.visit_object(object, walk);
                walk.use_kind = UseKind::Operand;
                return walk.cap_at_inferred_from(start);
            }
            UseKind::Serialized | UseKind::Operand => &[sym!("__dump__")],
            UseKind::Printed => &[sym!("__str__"), sym!("__repr__")],
            UseKind::DebugPrinted => &[sym!("__repr__")],
        };
        if let Some(given) = hooks.iter().find_map(|&hook| self.call_hook(&own, hook, &[]))
            && !given.same_as(&own)
        {
            return self
                .visit(&given.filter(|atom| !atom.same_as(&Atom::Object(object.clone()))), walk);
        }
        let is_printed = matches!(walk.use_kind, UseKind::Printed | UseKind::DebugPrinted);
        let is_plain = object.class.definition.is_some()
            && object.class.unknown_base().is_none()
            && object.length() == 0;
        if is_printed && is_plain && self.frontend.has_inheritance() {
            return;
        }
        let cells = object.cells();
        for (place, (key, value)) in cells.iter().enumerate() {
            match *key {
                _ if is_internal(*key) => {}
                CellKey::Name(name)
                    if !name.is_dunder() && !name.starts_with(|c: char| c.is_ascii_digit()) =>
                {
                    // One huge member must not use up the budget of those after it.
                    let kept = if place + 1 < cells.len() { walk.budget / 16 } else { 0 };
                    walk.path.push(name);
                    walk.budget -= kept;
                    self.visit(value, walk);
                    walk.budget += kept;
                    walk.path.pop();
                }
                CellKey::Base => {
                    let start = walk.leaves.len();
                    self.visit(value, walk);
                    for (_, tracked) in walk.leaves[start..]
                        .iter_mut()
                        .filter(|(_, tracked)| tracked.kind.keeps_members)
                    {
                        *tracked = Rc::new(tracked.without(&shadowed_names(&cells)));
                    }
                }
                // A record under an unknown key has no known path, so its members cannot be mapped.
                CellKey::Any | CellKey::Name(_) | CellKey::Constant(_)
                    if object.class.is_subclass_of(&self.libraries.dict) =>
                {
                    let start = walk.leaves.len();
                    let depth = walk.path.len();
                    self.visit(value, walk);
                    for (_, tracked) in
                        walk.leaves[start..].iter_mut().filter(|(path, _)| path.len() == depth)
                    {
                        *tracked = Rc::new(TrackedValue {
                            kind: FlowKind { keeps_members: false, ..tracked.kind },
                            ..TrackedValue::clone(tracked)
                        });
                    }
                    if walk.use_kind == UseKind::Serialized {
                        walk.cap_at_inferred_from(start);
                    }
                }
                _ => self.visit(value, walk),
            }
        }
    }
}

/// A value that is too large to search is assumed to hold one.
fn holds_tracked(value: &Value, visiting: &mut Vec<usize>, budget: &mut usize) -> bool {
    value.atoms().iter().any(|atom| {
        *budget = budget.saturating_sub(1);
        match atom {
            _ if *budget == 0 => true,
            Atom::Tracked(_) => true,
            Atom::Concat(parts) => parts.iter().any(|part| matches!(part, TextPart::Placeholder(inner) if holds_tracked(inner, visiting, budget))),
            Atom::Err(error) => holds_tracked(error, visiting, budget),
            Atom::Object(object) if visiting.len() < MAX_OBJECT_DEPTH && !visiting.contains(&object.id()) => {
                visiting.push(object.id());
                let is_found = object.peek().iter().any(|(key, held)| !is_internal(*key) && holds_tracked(held, visiting, budget));
                visiting.pop();
                is_found
            }
            _ => false,
        }
    })
}

fn is_internal(key: CellKey) -> bool {
    matches!(key, CellKey::Name(name) if name.is_dunder() && key != dynamic_keys_cell())
}
