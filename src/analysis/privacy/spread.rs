//! Follows one value to each place that it is copied to, in each form that it takes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::analysis::index::{Direction, Index};
use crate::analysis::meaning::{MEANING, called_functions};
use crate::ledger::policy::Form;
use crate::ledger::{Class, Edge, End, Role, Transform};

pub struct Reached<'l> {
    pub end: End,
    pub form: Form,
    /// The class of the most certain path here.
    pub class: Class,
    /// Each edge that carries the value here, with the index of its source place. The first is on
    /// the most certain path.
    pub incoming: Vec<(usize, &'l Edge)>,
}

/// The places that a value reaches: the origin first, and each other place after its parent on the
/// most certain path.
pub fn propagate<'l>(
    index: &Index<'l>,
    origin: &End,
    may_enter: &dyn Fn(&End) -> bool,
) -> Vec<Reached<'l>> {
    let mut all = Vec::<Reached>::new();
    let mut places = FxHashMap::<_, usize>::default();
    let mut hops = vec![(origin.clone(), Form::Raw, None::<(usize, &Edge)>)];
    let mut heap = BinaryHeap::from([(Class::Verified, Reverse(0))]);
    while let Some((class, Reverse(hop))) = heap.pop() {
        let (end, form, arrival) = hops[hop].clone();
        if let Some(&known) = places.get(&(end.clone(), form)) {
            if known > 0 {
                all[known].incoming.extend(arrival);
            }
            continue;
        }
        for edge in index.outgoing(&end).filter(|edge| edge.role == Role::Direct) {
            let next = Direction::Down.follow(edge, end.field.as_deref());
            if next != end && may_enter(&next) {
                let own = if all.is_empty() { edge.class } else { class.min(edge.class) };
                heap.push((own, Reverse(hops.len())));
                hops.push((next, form_after(form, edge), Some((all.len(), edge))));
            }
        }
        places.insert((end.clone(), form), all.len());
        all.push(Reached { end, form, class, incoming: Vec::from_iter(arrival) });
    }
    all
}

/// The edges of the surest path to a place, from the origin on.
pub fn best_path<'l>(all: &[Reached<'l>], place: usize) -> Vec<&'l Edge> {
    let arrivals = std::iter::successors(all[place].incoming.first(), |(before, _)| {
        all[*before].incoming.first()
    });
    let mut edges: Vec<_> = arrivals.map(|(_, edge)| *edge).collect();
    edges.reverse();
    edges
}

/// The form of a value after an edge. If unsure, assumes that the edge does not protect the value.
pub fn form_after(form: Form, edge: &Edge) -> Form {
    let expressions = || edge.evidence.iter().filter_map(|step| step.expression.as_deref());
    let summarises = |text: &str| {
        called_functions(text).any(|name| MEANING.summaries.contains(name))
            && !called_functions(text).any(|name| MEANING.pickers.contains(name))
    };
    if ends_decrypted(form, edge) {
        let is_summary = |text: &str| {
            let outermost = text.split_once('(').map_or("", |(name, _)| name);
            MEANING.summaries.contains(outermost) && summarises(text)
        };
        return match form {
            _ if expressions().any(is_summary) => Form::Aggregated,
            Form::Encrypted => Form::Raw,
            other => other,
        };
    }
    form.max(match edge.transform {
        Transform::Hash => Form::Hashed,
        Transform::Mask => Form::Masked,
        Transform::Encrypt => Form::Encrypted,
        Transform::Aggregate | Transform::Window if expressions().any(summarises) => {
            Form::Aggregated
        }
        _ => Form::Raw,
    })
}

/// Whether the last cipher on the edge decrypts. A SQL function that no dialect lists shows that
/// only by its name.
fn ends_decrypted(form: Form, edge: &Edge) -> bool {
    match edge.transform {
        Transform::Decrypt => return true,
        Transform::Mask | Transform::Hash => return false,
        Transform::Encrypt => {}
        _ if form != Form::Encrypted => return false,
        _ => {}
    }
    for step in edge.evidence.iter().rev().filter(|step| step.transform.is_some()) {
        for name in called_functions(step.expression.as_deref().unwrap_or_default()) {
            if Transform::of_unknown_function(name) == Transform::Decrypt {
                return true;
            } else if name.to_ascii_lowercase().contains("encrypt") {
                return false;
            }
        }
        if step.transform == Some(Transform::Encrypt) {
            return false;
        }
    }
    false
}
