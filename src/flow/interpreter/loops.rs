//! Loops. One of unknown length runs until a round brings nothing new.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::control::Jump;
use super::copier::summary_marker_key;
use super::generators::Work;
use super::heap::{CellKey, Heap, HeapDelta, ObjectRef};
use super::value::{Atom, TextPart, Value};
use super::{Diverged, EvalResult, Interpreter};
use crate::flow::ir::{Expr, ForEach, Loop};
use crate::ledger::Class;
use crate::limits;

/// The members of a variable are told apart this deep, when rounds are compared.
const COMPARED_DEPTH: usize = 2;
/// The parts of one variable that are compared.
const COMPARED_PARTS: usize = 300;

/// Hashes of what the rounds of a loop have put where.
#[derive(Default)]
struct Seen {
    facts: FxHashSet<u64>,
    budget: usize,
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Whether the loop can end whenever a round would start, and not only from the middle of one.
fn is_left_at_its_head(repeated: &Loop) -> bool {
    repeated.iteration.is_some()
        || matches!(&repeated.body, Expr::If(arms, otherwise)
            if matches!(**otherwise, Expr::Break(..)) && !matches!(arms[..], [(Expr::Bool(true), _)]))
}

/// Positions that may be empty count as one, since each round may add another.
fn compared_key(key: CellKey, value: &Value) -> CellKey {
    if matches!(key, CellKey::Index(_)) && value.may_be_unset() { CellKey::Any } else { key }
}

impl Interpreter {
    pub fn eval_loop(&mut self, repeated: &Loop) -> EvalResult {
        let elements = match &repeated.iteration {
            Some((_, over)) => Some(self.eval(over)?),
            None => None,
        };
        let end = self.with_jump_target(Jump::Break, |it| match &elements {
            Some(elements) => it.run_for_each(repeated, elements),
            None => it.run_until_left(repeated),
        })?;
        Ok(if end.is_nothing() { Value::NULL } else { end })
    }

    pub fn eval_for_each(&mut self, each: &Arc<ForEach>) -> EvalResult {
        let Some((element, over)) = &each.repeated.iteration else { return Ok(Value::NULL) };
        let mut listed = Value::Nothing;
        self.with_jump_target(Jump::Break, |it| {
            let elements = match over {
                Expr::Call(call) if it.recording.is_none() => {
                    let consumer = it.new_consumer(Work::Loop(each.clone()));
                    it.eval_call_yielding_to(call, Some(consumer))?
                }
                other => it.eval(other)?,
            };
            listed = elements.filter(|atom| matches!(atom, Atom::Tracked(_)));
            it.run_for_each(&each.repeated, &elements)?;
            it.eval(&each.otherwise)
        })?;
        if !listed.is_nothing() {
            self.write_back_elements(element, over, &listed)?;
        }
        Ok(Value::NULL)
    }

    pub fn run_round(&mut self, repeated: &Loop, element: &Value) -> EvalResult {
        if self.summaries.is_making_one() || !self.is_guessed_element(element) {
            return self.run_round_body(repeated, element);
        }
        let (start, ceiling) = (self.heap.now(), self.max_class);
        self.max_class = ceiling.min(Class::Inferred);
        let (end, mut changes) = self.run_branch(|it| it.run_round_body(repeated, element));
        self.max_class = ceiling;
        for (_, _, value) in changes.iter_mut().filter(|(object, ..)| Heap::is_older(object, start))
        {
            let is_old =
                |atom: &Atom| matches!(atom, Atom::Object(one) if Heap::is_older(one, start));
            let made = self.capped_copy(&value.filter(|atom| !is_old(atom)), Class::Inferred);
            *value = value.filter(is_old).union(made);
        }
        self.merge_branches(vec![(end, changes)])
    }

    /// Whether it is something like the description of a field, alone or with its name, that only a summary has put
    /// there. What its round stores is then a guess too.
    fn is_guessed_element(&mut self, element: &Value) -> bool {
        let Value::One(Atom::Object(one)) = element else { return false };
        if Rc::ptr_eq(&one.class, &self.libraries.tuple) {
            let second = one.held(CellKey::Index(1));
            return second.objects().any(|inner| self.is_guessed_object(inner));
        }
        self.is_guessed_object(one)
    }

    fn is_guessed_object(&mut self, object: &ObjectRef) -> bool {
        !object.held(summary_marker_key()).is_nothing()
            && self.model_members(&object.class).is_none()
    }

    fn run_round_body(&mut self, repeated: &Loop, element: &Value) -> EvalResult {
        self.with_jump_target(Jump::Continue, |it| {
            if let Some((pattern, _)) = &repeated.iteration {
                it.assign(pattern, element.clone())?;
            }
            it.eval(&repeated.body).map(|_| Value::Nothing)
        })
    }

    fn run_for_each(&mut self, repeated: &Loop, elements: &Value) -> EvalResult {
        for (element, is_sure) in self.loop_elements(elements) {
            if is_sure {
                self.run_round(repeated, &element)?;
            } else {
                self.run_until_stable(repeated, &element, false)?;
            }
        }
        Ok(Value::Nothing)
    }

    fn run_until_left(&mut self, repeated: &Loop) -> EvalResult {
        // The condition is part of the body, so the first round always starts.
        let is_stable = self.run_until_stable(repeated, &Value::Nothing, true)?;
        if is_stable && !is_left_at_its_head(repeated) && self.control.has_left_innermost() {
            return Err(Diverged);
        }
        Ok(Value::Nothing)
    }

    /// Returns false if it gave up.
    fn run_until_stable(
        &mut self,
        repeated: &Loop,
        element: &Value,
        is_first_sure: bool,
    ) -> Result<bool, Diverged> {
        let (start, at) = (self.heap.now(), self.at);
        let mut seen = Seen::default();
        let mut is_carried = repeated.has_carried_dependency || !is_left_at_its_head(repeated);
        for round in 0..limits::LOOP_ROUNDS {
            let is_sure = is_first_sure && round == 0;
            let tick = self.steps;
            self.control.unbounded_loops += 1;
            self.control.repeated_rounds += round.min(1);
            let (end, changes) = self.run_branch(|it| it.run_round(repeated, element));
            self.control.unbounded_loops -= 1;
            self.control.repeated_rounds -= round.min(1);
            if end.is_err() {
                // What a loop did before it raised is kept, as it is anywhere else.
                if is_sure {
                    self.heap.merge(vec![changes]);
                }
                return if is_sure { Err(Diverged) } else { Ok(true) };
            }
            let older = changes.iter().filter(|(object, ..)| Heap::is_older(object, start));
            let kept: Vec<_> = older.map(|(object, key, _)| (object.clone(), *key)).collect();
            if is_sure {
                self.heap.merge(vec![changes]);
            } else {
                let skipped = self.state_if_skipped(element, &changes);
                self.heap.merge(vec![skipped, changes]);
            }
            is_carried = is_carried || self.has_read_its_changes(&kept, tick);
            if !is_carried || !self.note_changes(&kept, &mut seen) {
                return Ok(true);
            }
        }
        self.at = at;
        self.record_limit_gap("values move through this loop for too many rounds to follow them");
        Ok(false)
    }

    /// A round is mostly skipped because its element is not there, so what it overwrites in that element may be gone.
    fn state_if_skipped(&mut self, element: &Value, changes: &HeapDelta) -> HeapDelta {
        let mut state = Vec::new();
        let Value::One(Atom::Object(own)) = element else { return state };
        for (object, key, new) in changes.iter().filter(|(object, ..)| object.id() == own.id()) {
            let (mut old, base) = (object.cell(*key), object.held(CellKey::Base));
            if let CellKey::Name(name) = *key
                && old.may_be_unset()
                && !new.may_be_unset()
                && base.tracked().next().is_some()
            {
                old = old.if_set().union(self.index(&base, &name.into()));
            }
            state.push((object.clone(), *key, self.guessed(&old)));
        }
        state
    }

    /// Whether a round changed what the next may read, in a way that its syntax does not show.
    fn has_read_its_changes(&self, changes: &[(ObjectRef, CellKey)], tick: usize) -> bool {
        let is_own = |object: &ObjectRef| {
            std::iter::successors(Some(&self.scope), |scope| scope.parent_scope.as_ref())
                .any(|scope| scope.id() == object.id())
        };
        !self.is_in_model()
            && changes.iter().any(|(object, ..)| {
                object.read_at.get() > tick
                    || object.class.is_subclass_of(&self.libraries.scope) && !is_own(object)
            })
    }

    pub fn note_read(&mut self, object: &ObjectRef) {
        if self.control.unbounded_loops > 0 {
            object.read_at.set(self.steps);
        }
    }

    /// Returns whether the changes hold anything that no earlier round put there.
    fn note_changes(&mut self, changes: &[(ObjectRef, CellKey)], seen: &mut Seen) -> bool {
        let before = seen.facts.len();
        for (object, key) in changes {
            let value = object.cell(*key);
            seen.budget = COMPARED_PARTS;
            self.note_value(&value, hash((object.id(), compared_key(*key, &value))), 0, seen);
            self.spend_fuel((COMPARED_PARTS - seen.budget) / 8);
        }
        seen.facts.len() > before
    }

    fn note_value(&self, value: &Value, place: u64, depth: usize, seen: &mut Seen) {
        for atom in value.atoms() {
            if seen.budget == 0 {
                return;
            }
            seen.budget -= 1;
            let fact = match atom {
                // A walk down a tree reaches ever longer paths that end in the same few names.
                Atom::Tracked(tracked) => hash((
                    self.access_paths.source(tracked.access_path),
                    self.access_paths.parent(tracked.access_path).map(|(_, name)| name),
                )),
                Atom::Concat(parts) => {
                    for part in parts.iter() {
                        if let TextPart::Placeholder(inner) = part {
                            self.note_value(inner, place, depth + 1, seen);
                        }
                    }
                    continue;
                }
                Atom::Object(object) if !object.is_global => {
                    self.note_members(object, place, depth, seen);
                    if depth > 0 {
                        continue;
                    }
                    hash(object.class.id())
                }
                _ if depth > 0 => continue,
                // Text that is built up differs in each round, so only whole literals count.
                Atom::Str(text, at) if at.end.checked_sub(at.start) == Some(text.len() as u32) => {
                    hash(text)
                }
                Atom::Str(..) => 0,
                Atom::Bool(truth) => hash((1, truth)),
                Atom::Int(number) => hash((2, number)),
                other => hash((3, std::mem::discriminant(other))),
            };
            seen.facts.insert(hash((place, fact)));
        }
    }

    fn note_members(&self, object: &ObjectRef, place: u64, depth: usize, seen: &mut Seen) {
        if depth > 2 * COMPARED_DEPTH {
            return;
        }
        let is_placed = depth < COMPARED_DEPTH
            && (object.class.definition.is_some() || self.is_collection(object));
        for (key, value) in object.inspect().iter() {
            if seen.budget == 0 {
                return;
            }
            let is_late = matches!(key, CellKey::Index(3..));
            let key = if is_late { CellKey::Any } else { compared_key(*key, value) };
            let place = if is_placed { hash((place, key)) } else { place };
            self.note_value(value, place, depth + 1, seen);
        }
    }
}
