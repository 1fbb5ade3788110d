//! Collects the tracked values inside a value, each with its member path.

use std::rc::Rc;

use super::Machine;
use super::collections::{hidden_by, keys_key};
use super::heap::{Key, Obj};
use super::trace::Trace;
use super::value::{Atom, Part, Value};
use crate::flow::findings::Way;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, Transform};
use crate::limits;

/// How an object is used, which decides the members that it exposes.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    /// Its stored cells. No hook runs.
    Held,
    /// Its serialized form, as when it is stored or sent.
    Sent,
    /// As an operand. A row or an instance exposes only its stored cells.
    Used,
    Printed,
    Debugged,
}

pub type Leaf = (Vec<Sym>, Rc<Trace>);

struct Walk {
    sight: Sight,
    path: Vec<Sym>,
    open: Vec<usize>,
    left: usize,
    leaves: Vec<Leaf>,
    is_cut: bool,
    /// The walk stops after this many leaves.
    most: usize,
}

impl Walk {
    fn doubt_since(&mut self, start: usize) {
        for (_, trace) in &mut self.leaves[start..] {
            *trace = trace.at_most(Class::Inferred).into();
        }
    }
}

impl Machine {
    pub(super) fn leaves(&mut self, value: &Value, sight: Sight) -> Vec<Leaf> {
        let walk = self.walk(value, sight, usize::MAX);
        if walk.is_cut && sight != Sight::Held {
            self.limit("a value has too many parts or sources to follow them all");
        }
        walk.leaves
    }

    fn walk(&mut self, value: &Value, sight: Sight, most: usize) -> Walk {
        let left =
            if sight == Sight::Held { limits::VALUE_PARTS / 20 } else { limits::VALUE_PARTS };
        let mut walk = Walk {
            sight,
            path: Vec::new(),
            open: Vec::new(),
            left,
            leaves: Vec::new(),
            is_cut: false,
            most,
        };
        self.visit(value, &mut walk);
        self.spend((left - walk.left) / 2);
        walk
    }

    pub(super) fn holds_traces(&mut self, value: &Value) -> bool {
        let walk = self.walk(value, Sight::Held, 1);
        // A value that is too large to search is assumed to hold one.
        !walk.leaves.is_empty() || walk.left == 0
    }

    /// Keeps only the atoms that contain a tracked value.
    pub(super) fn if_traced(&mut self, value: &Value) -> Value {
        value
            .atoms()
            .iter()
            .filter(|&atom| self.holds_traces(&atom.clone().into()))
            .cloned()
            .collect()
    }

    /// A value derived from every tracked part of `value`.
    pub(super) fn derive(&mut self, value: &Value, transform: Transform, class: Class) -> Value {
        let leaves =
            self.leaves(value, if class == Class::Verified { Sight::Used } else { Sight::Held });
        let one = |(path, trace): &Leaf| {
            let mut made = self.transformed(trace, transform, class);
            made.way.whole &= path.is_empty();
            Value::from(made)
        };
        leaves.iter().map(one).collect::<Value>().or_unknown()
    }

    fn visit(&mut self, value: &Value, walk: &mut Walk) {
        for atom in value.atoms() {
            if walk.left == 0 || walk.leaves.len() >= walk.most {
                walk.is_cut = true;
                return;
            }
            walk.left -= 1;
            match atom {
                Atom::Trace(trace) => walk.leaves.push((walk.path.clone(), trace.clone())),
                Atom::Text(parts) => {
                    for part in parts.iter() {
                        if let Part::Hole(value) = part {
                            self.visit(value, walk);
                        }
                    }
                }
                Atom::Failed(error) if !matches!(walk.sight, Sight::Sent | Sight::Used) => {
                    self.visit(error, walk)
                }
                Atom::Object(_) if walk.open.len() >= 3 * limits::MEMBER_DEPTH => {
                    walk.is_cut = true
                }
                Atom::Object(object) if !walk.open.contains(&object.id()) => {
                    walk.open.push(object.id());
                    self.visit_object(object, walk);
                    walk.open.pop();
                }
                Atom::Overflow => walk.is_cut = true,
                _ => {}
            }
        }
    }

    fn visit_object(&mut self, object: &Obj, walk: &mut Walk) {
        let own = Value::from(object.clone());
        let hooks = match walk.sight {
            Sight::Held => &[][..],
            Sight::Used if object.class.defined.is_some() && !self.rules.has_traits => {
                let start = walk.leaves.len();
                walk.sight = Sight::Held;
                self.visit_object(object, walk);
                walk.sight = Sight::Used;
                return walk.doubt_since(start);
            }
            Sight::Sent | Sight::Used => &[sym!("__dump__")],
            Sight::Printed => &[sym!("__str__"), sym!("__repr__")],
            Sight::Debugged => &[sym!("__repr__")],
        };
        if let Some(given) = hooks.iter().find_map(|&hook| self.hook(&own, hook, vec![]))
            && !given.same(&own)
        {
            return self.visit(&given.only(|atom| !atom.same(&Atom::Object(object.clone()))), walk);
        }
        let is_printed = matches!(walk.sight, Sight::Printed | Sight::Debugged);
        let is_plain = object.class.defined.is_some()
            && object.class.unknown_base().is_none()
            && object.length() == 0;
        if is_printed && is_plain && !self.rules.has_traits {
            return;
        }
        let cells = object.cells();
        for (key, value) in &cells {
            match *key {
                Key::Name(name) if name.is_hidden() && *key != keys_key() => {}
                Key::Name(name)
                    if !name.is_hidden() && !name.starts_with(|c: char| c.is_ascii_digit()) =>
                {
                    walk.path.push(name);
                    self.visit(value, walk);
                    walk.path.pop();
                }
                Key::Base => {
                    let start = walk.leaves.len();
                    self.visit(value, walk);
                    for (_, trace) in
                        walk.leaves[start..].iter_mut().filter(|(_, trace)| trace.way.whole)
                    {
                        *trace = Rc::new(trace.without(&hidden_by(&cells)));
                    }
                }
                // A record under an unknown key has no known path, so its members cannot be mapped.
                Key::Any | Key::Name(_) if object.class.is(&self.libraries.dict) => {
                    let start = walk.leaves.len();
                    let depth = walk.path.len();
                    self.visit(value, walk);
                    for (_, trace) in
                        walk.leaves[start..].iter_mut().filter(|(path, _)| path.len() == depth)
                    {
                        *trace = Rc::new(Trace {
                            way: Way { whole: false, ..trace.way },
                            ..Trace::clone(trace)
                        });
                    }
                }
                _ => self.visit(value, walk),
            }
        }
    }
}
