//! Finds the smallest parts in which two versions of some logic differ.

use rustc_hash::FxHashSet;

use crate::ledger::outline::{Outline, Part, PartKind, Root};
use crate::ledger::{Position, Text, redact};
use crate::limits;
use crate::text::secrets;

/// An operation is quoted in place of its operand if it is no longer than this.
const CONTEXT_CHARS: usize = 100;
/// Of longer lists, the operands are paired in order.
const MOST_RANKED: usize = 64;

/// A part that was replaced, added or removed.
pub struct Difference {
    pub old: Option<Text>,
    pub new: Option<Text>,
    /// In the new version.
    pub at: Option<Position>,
    pub in_macro: Option<Position>,
    pub when: Option<Text>,
    /// The two read the same, and hide nothing: they differ in the table that a name belongs to.
    pub is_same_text: bool,
    /// It is a column of a branch that a union has gained or lost.
    pub is_union_branch: bool,
}

#[derive(Clone, Copy)]
struct Node<'o> {
    outline: &'o Outline,
    part: &'o Part,
    when: Option<&'o Text>,
}

impl<'o> Node<'o> {
    fn of(root: &'o Root) -> Self {
        Self {
            outline: &root.outline,
            part: &root.outline.parts[root.part],
            when: root.when.as_ref(),
        }
    }

    fn operands(self) -> Vec<Self> {
        let node = |&index: &usize| Self { part: &self.outline.parts[index], ..self };
        self.part.operands.iter().map(node).collect()
    }

    /// What a name stands for, or else the part itself.
    fn definition(self) -> Self {
        if self.part.kind == PartKind::Reference { self.operands()[0] } else { self }
    }

    fn is_name_or_value(self) -> bool {
        matches!(self.part.kind, PartKind::Leaf | PartKind::Reference)
    }

    /// The digests of its nearest parts.
    fn contents(self) -> FxHashSet<u64> {
        let (mut all, mut next) = (vec![self], 0);
        while next < all.len() && all.len() < MOST_RANKED {
            all.extend(all[next].operands());
            next += 1;
        }
        all.iter().map(|node| node.part.digest).collect()
    }
}

/// An old and a new part, of which one may be missing.
type Pair<'o> = [Option<Node<'o>>; 2];

struct Step<'o> {
    pair: Pair<'o>,
    /// The two parts that these are operands of.
    parents: Option<[Node<'o>; 2]>,
    is_near_secret: bool,
}

/// `is_near_secret` says that any literal in the logic may be a key or a password.
pub fn differences([old, new]: [&[&Root]; 2], is_near_secret: bool) -> Vec<Difference> {
    let [old, new] = [old, new].map(|roots| roots.iter().map(|root| Node::of(root)).collect());
    let step = |pair| Step { pair, parents: None, is_near_secret };
    let mut todo: Vec<_> = pair_up(old, new).into_iter().rev().map(step).collect();
    let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(mut step) = todo.pop().filter(|_| seen.len() < limits::COMPARED_PARTS) {
        if !seen.insert(step.pair.map(|node| node.map(|node| node.part.digest))) {
            continue;
        }
        let names_secret =
            |node: &Node| secrets::suggests_secret(&node.part.text.to_ascii_lowercase());
        step.is_near_secret |= step.pair.iter().flatten().any(names_secret);
        let [Some(old), Some(new)] = step.pair else {
            match step.pair[0].or(step.pair[1]).filter(|node| node.part.kind == PartKind::Rows) {
                Some(rows) => todo.extend(rows.operands().into_iter().rev().map(|operand| Step {
                    pair: step.pair.map(|side| side.and(Some(operand))),
                    ..step
                })),
                None => all.push(describe(&step)),
            }
            continue;
        };
        let parents = [old.definition(), new.definition()];
        step.is_near_secret |= parents.iter().any(names_secret);
        let operands = differing_operands(parents);
        // Two names that are spelled differently say more than what they stand for.
        let is_renamed =
            old.is_name_or_value() && new.is_name_or_value() && !is_same_name(old, new);
        if operands.is_empty() || is_renamed {
            // The same name stands for something else, and that is what has changed.
            let is_redefined = !is_renamed
                && old.is_name_or_value()
                && new.is_name_or_value()
                && parents[0].part.digest != parents[1].part.digest
                && [old, new].iter().any(|node| node.part.kind == PartKind::Reference);
            if is_redefined {
                step = Step { pair: parents.map(Some), parents: None, ..step };
            }
            all.push(describe(&step));
        } else {
            let (parents, is_near_secret) = (Some(parents), step.is_near_secret);
            todo.extend(operands.into_iter().rev().map(|pair| Step {
                pair,
                parents,
                is_near_secret,
            }));
        }
    }
    all
}

fn is_same_name(old: Node, new: Node) -> bool {
    let [old, new] =
        [old.part, new.part].map(|part| part.text.rsplit('.').next().unwrap_or_default());
    old.eq_ignore_ascii_case(new)
}

/// Empty if the two differ in themselves, and not only in some operands.
fn differing_operands([old, new]: [Node<'_>; 2]) -> Vec<Pair<'_>> {
    let is_list = |node: Node| matches!(node.part.kind, PartKind::Rows | PartKind::Union);
    let is_long = |node: Node| node.part.text.len() > CONTEXT_CHARS;
    let [before, after] = [old, new].map(Node::operands);
    if old.part.digest == new.part.digest {
        Vec::new()
    } else if old.part.operator != new.part.operator {
        // A list of one is only its item.
        match (wraps(old, new), wraps(new, old)) {
            (true, _) => pair_up(before, vec![new]),
            (_, true) => pair_up(vec![old], after),
            _ if is_list(old) && is_list(new) => pair_up(before, after),
            _ => Vec::new(),
        }
    } else if old.part.kind != PartKind::Operation {
        pair_up(before, after)
    } else if before.len() == after.len() {
        let pairs = before.into_iter().zip(after).filter(|(a, b)| a.part.digest != b.part.digest);
        let pairs: Vec<_> = pairs.collect();
        let is_moved = |(one, _): &(Node, Node)| {
            pairs.iter().any(|(_, other)| other.part.digest == one.part.digest)
        };
        if pairs.iter().any(is_moved) {
            Vec::new()
        } else {
            pairs.iter().map(|&(a, b)| [Some(a), Some(b)]).collect()
        }
    } else if is_long(old) || is_long(new) {
        pair_up(before, after)
    } else {
        Vec::new()
    }
}

/// Whether `whole` is a list of clauses or branches that `item` could be one of.
fn wraps(whole: Node, item: Node) -> bool {
    let has_it =
        || whole.operands().iter().any(|own| own.definition().part.digest == item.part.digest);
    match whole.part.kind {
        PartKind::Union => true,
        PartKind::Rows => item.part.kind != PartKind::Rows || has_it(),
        _ => false,
    }
}

/// Leaves out what both have, and pairs the rest by likeness.
fn pair_up<'o>(mut old: Vec<Node<'o>>, mut new: Vec<Node<'o>>) -> Vec<Pair<'o>> {
    let key = |node: &Node<'o>| (node.part.digest, node.when);
    let mut unmatched = rustc_hash::FxHashMap::<_, isize>::default();
    for (nodes, sign) in [(&old, 1), (&new, -1)] {
        for node in nodes {
            *unmatched.entry(key(node)).or_default() += sign;
        }
    }
    for (nodes, sign) in [(&mut old, 1), (&mut new, -1)] {
        nodes.retain(|node| {
            let left = unmatched.entry(key(node)).or_default();
            let is_kept = *left * sign > 0;
            *left -= if is_kept { sign } else { 0 };
            is_kept
        });
    }
    let mut partners = vec![None; new.len()];
    if old.len() == 1 && new.len() == 1 || old.len().max(new.len()) > MOST_RANKED {
        partners = (0..new.len()).map(|index| (index < old.len()).then_some(index)).collect();
    } else {
        let [before, after] =
            [&old, &new].map(|nodes| Vec::from_iter(nodes.iter().map(|node| node.contents())));
        let mut ranked = Vec::new();
        for (i, ours) in before.iter().enumerate() {
            for (j, theirs) in after.iter().enumerate() {
                let is_alike =
                    old[i].part.operator == new[j].part.operator && old[i].when == new[j].when;
                let likeness = ours.intersection(theirs).count() + usize::from(is_alike);
                if likeness > 1 || is_alike && old[i].is_name_or_value() {
                    ranked.push((std::cmp::Reverse((is_alike, likeness)), i, j));
                }
            }
        }
        ranked.sort_unstable();
        for (_, i, j) in ranked {
            if partners[j].is_none() && !partners.contains(&Some(i)) {
                partners[j] = Some(i);
            }
        }
    }
    let paired: FxHashSet<_> = partners.iter().flatten().collect();
    let removed = (0..old.len())
        .filter(|index| !paired.contains(index))
        .map(|index| [Some(old[index]), None]);
    let kept = new
        .iter()
        .zip(&partners)
        .map(|(node, partner)| [partner.map(|index| old[index]), Some(*node)]);
    kept.chain(removed).collect()
}

/// Whether a quote has `…` for a value, and not only because it is cut short.
pub fn hides_value(text: &str) -> bool {
    text.chars().take(limits::EXPRESSION_CHARS).any(|c| c == '…')
}

fn describe(Step { pair, parents, is_near_secret }: &Step) -> Difference {
    // `350` says little, and `cents > 350` enough.
    let is_context = |parent: &Node| {
        matches!(parent.part.kind, PartKind::Operation | PartKind::List)
            && parent.part.text.len() <= CONTEXT_CHARS
    };
    let is_bare = pair.iter().flatten().any(|node| node.is_name_or_value());
    let quoted = match parents {
        Some(parents)
            if is_bare
                && parents.iter().all(is_context)
                && parents[0].part.text != parents[1].part.text =>
        {
            parents.map(Some)
        }
        _ => *pair,
    };
    let [old, new] =
        quoted.map(|node| node.map(|node| redact::quote(&node.part.text, *is_near_secret)));
    let is_hidden = old.as_deref().is_some_and(hides_value);
    let is_same_name = matches!(*pair, [Some(old), Some(new)] if old.is_name_or_value() && new.is_name_or_value() && old.part.text == new.part.text);
    let place = pair[1].or(parents.map(|parents| parents[1]));
    Difference {
        is_same_text: !is_hidden && (old == new || is_same_name),
        old,
        new,
        at: place.map(|node| node.part.at.clone()),
        in_macro: pair[1].or(pair[0]).and_then(|node| node.part.in_macro.clone()),
        when: pair[1].or(pair[0]).and_then(|node| node.when.cloned()),
        is_union_branch: pair.iter().any(Option::is_none)
            && parents
                .is_some_and(|parents| parents.iter().any(|one| one.part.kind == PartKind::Union)),
    }
}
