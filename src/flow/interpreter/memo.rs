//! Remembers the result and the side effects of each costly call, by a digest of what it read of its arguments.
//!
//! Only a call that would read the same is replayed, so a shared helper does not mix its callers' values. Writes to
//! places are not replayed, since the same reads would give the same edges, but for those of a request's fields.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::Interpreter;
use super::arguments::Arguments;
use super::call::function_id;
use super::cells::KeyFilter;
use super::digest::{CallRoots, Digest, MAX_PARTS, Reads, Setting};
use super::read_log::ReadLog;
use super::replay::{Outcome, RememberedCall};
use super::value::{Atom, Closure, Value};
use crate::flow::sym::Sym;
use crate::limits;

/// A function that never takes more steps than this is faster to run than to look up.
const MIN_STEPS_TO_REMEMBER: usize = 60;
/// Most calls are never made again, so one is kept for only this many entry points, or for longer once it has been.
const KEPT_FOR: usize = 16;
const KEPT_IF_REPEATED: usize = 256;
/// The ways of reading that are tried for one function and one list of classes.
const MAX_READ_PATTERNS: usize = 4;

/// A digest, and the request's method if the call reads it.
type Key = (u128, Option<Sym>);

#[derive(Default)]
pub struct Memo {
    calls: FxHashMap<Key, Entry>,
    /// The keys that the latest calls have read, by a digest of the function and the classes of its arguments.
    read_patterns: FxHashMap<u64, Vec<Rc<[KeyFilter]>>>,
    made_before: FxHashSet<u128>,
    /// The keys of the models' own memory that calls may have read. That memory is no part of a digest.
    recalled: FxHashSet<Vec<usize>>,
    /// The number of entry points that have ended.
    entry_points: usize,
    /// The functions that are worth remembering.
    costly: FxHashMap<usize, Usage>,
    /// Counts the effects that cannot be replayed, such as answering the request.
    pub uncacheable_effects: usize,
    /// When the oldest record was copied that the running call has changed in place. Its callers may hold that one too.
    oldest_opened: u64,
}

struct Entry {
    call: Rc<RememberedCall>,
    /// The steps that it could spend before functions were summarised.
    allowance: usize,
    expires: Cell<usize>,
}

#[derive(Default)]
struct Usage {
    runs: usize,
    steps: usize,
    /// The runs and replays that were given no data, and gave none.
    constant_calls: usize,
}

impl Memo {
    pub fn mark_uncacheable(&mut self) {
        self.uncacheable_effects += 1;
    }

    pub fn note_opened_record(&mut self, copy_id: u64) {
        self.oldest_opened = self.oldest_opened.min(copy_id);
    }

    pub fn end_entry_point(&mut self) {
        self.entry_points += 1;
        if self.entry_points.is_multiple_of(KEPT_FOR) {
            self.calls.retain(|_, entry| entry.expires.get() > self.entry_points);
        }
    }

    /// Whether a function is cheap, and often only computes constants, which its summary would lose.
    pub fn computes_constants(&self, function: usize) -> bool {
        self.costly.get(&function).is_some_and(|own| {
            own.constant_calls > own.runs / limits::RUNS_PER_CONSTANT_CALL
                && own.steps <= own.runs * limits::CONSTANT_CALL_STEPS
        })
    }

    fn count_if_constant(&mut self, closure: &Closure, call: &RememberedCall) {
        if !call.has_data && !call.outcome.notes.is_summarized {
            self.costly.entry(function_id(&closure.function)).or_default().constant_calls += 1;
        }
    }

    pub fn forget_readers_of(&mut self, objects: &FxHashSet<usize>) {
        self.calls.retain(|_, entry| entry.call.outcome.notes.shared_reads.is_disjoint(objects));
    }

    pub fn note_recalled(&mut self, key: Vec<usize>) {
        self.recalled.insert(key);
    }

    pub fn forget_if_recalled(&mut self, key: &[usize]) {
        if self.recalled.remove(key) {
            self.calls.clear();
        }
    }

    fn add_pattern(&mut self, roots: &CallRoots, keys: &[KeyFilter]) {
        let patterns = self.read_patterns.entry(overload_digest(roots)).or_default();
        patterns.retain(|known| **known != *keys);
        if patterns.len() == MAX_READ_PATTERNS {
            patterns.remove(0);
        }
        patterns.push(keys.into());
    }

    fn add(&mut self, key: Key, call: RememberedCall, allowance: usize) {
        let time = if self.made_before.insert(key.0) { KEPT_FOR } else { KEPT_IF_REPEATED };
        let expires = Cell::new(self.entry_points + time);
        self.calls.insert(key, Entry { call: call.into(), allowance, expires });
    }

    /// A call that needed summaries must not stand in for one that has the steps to do without.
    fn find(
        &self,
        digest: u128,
        method: Option<Sym>,
        allowance: usize,
    ) -> Option<Rc<RememberedCall>> {
        let entry =
            self.calls.get(&(digest, None)).or_else(|| self.calls.get(&(digest, method)))?;
        if entry.call.outcome.notes.is_summarized && allowance / 2 > entry.allowance {
            return None;
        }
        entry.expires.set(self.entry_points + KEPT_IF_REPEATED);
        Some(entry.call.clone())
    }
}

/// A digest of the function and of the classes that it is given.
fn overload_digest(call: &CallRoots) -> u64 {
    let mut hasher = FxHasher::default();
    function_id(&call.closure.function).hash(&mut hasher);
    let named = call.arguments.named.iter().map(|(_, value)| value);
    for value in call.receiver.iter().chain(&call.arguments.positional).chain(named) {
        for atom in value.atoms() {
            match atom {
                Atom::Object(object) => object.class.id().hash(&mut hasher),
                Atom::Class(class) => class.id().hash(&mut hasher),
                _ => std::mem::discriminant(atom).hash(&mut hasher),
            }
        }
    }
    hasher.finish()
}

impl Interpreter {
    /// `None` if calls of this function are not remembered.
    fn roots_of<'c>(
        &mut self,
        closure: &'c Closure,
        receiver: &'c Option<Value>,
        arguments: &'c Arguments,
    ) -> Option<CallRoots<'c>> {
        self.memo.costly.get(&function_id(&closure.function))?;
        if closure.function.is_generator && self.control.generators.last()?.consumer.is_some() {
            return None;
        }
        let (context, globals) = (self.entry_context(), self.changed_globals.all());
        Some(CallRoots { closure, receiver, arguments, context, globals })
    }

    fn setting(&self, closure: &Closure) -> Setting {
        Setting {
            at: (!closure.function.at.is_in_source()).then_some(self.at),
            is_setting_up: self.heap.is_global,
            is_served: self.entry_points.request.as_ref().map(|own| own.method.is_some()),
            is_outermost: self.frames.is_empty(),
            is_in_loop: self.control.unbounded_loops > 0,
            is_in_later_round: self.control.repeated_rounds > 0,
            is_in_attempt: self.is_in_attempt(),
            is_speculating: self.is_speculating,
            max_class: self.max_class,
            views: self.recorded.views_digest(),
        }
    }

    fn method(&self) -> Option<Sym> {
        self.entry_points.request.as_ref()?.method
    }

    /// Replays an earlier call that read the same, if there is one.
    pub fn replay_call(
        &mut self,
        closure: &Closure,
        receiver: &Option<Value>,
        arguments: &Arguments,
    ) -> Option<Value> {
        let roots = self.roots_of(closure, receiver, arguments)?;
        let (mut parts, mut found, setting) = (0, None, self.setting(closure));
        for pattern in self.memo.read_patterns.get(&overload_digest(&roots))?.iter().rev() {
            let mut digest = Digest::new(
                Reads::Expected(pattern),
                &self.access_paths,
                self.request_source(),
                setting,
            );
            let call = digest.of_call(&roots);
            parts += MAX_PARTS - digest.budget;
            found = call.and_then(|(key, given)| {
                Some((self.memo.find(key, self.method(), self.allowance())?, given))
            });
            if found.is_some() {
                break;
            }
        }
        self.spend_fuel(parts / 4);
        let (call, given) = found?;
        self.memo.count_if_constant(closure, &call);
        self.mut_argument_updates = Default::default();
        Some(self.replay(&call, given))
    }

    /// Runs a function, and remembers the call if it is costly.
    pub fn run_and_remember(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
        arguments: Arguments,
    ) -> Value {
        let fuel = self.fuel;
        let result = match self.roots_of(closure, &receiver, &arguments) {
            Some(roots) => self.remember(&roots, |it| {
                it.run_function(closure, receiver.clone(), arguments.clone())
            }),
            None => self.run_function(closure, receiver, arguments),
        };
        let steps = fuel.saturating_sub(self.fuel);
        if steps > MIN_STEPS_TO_REMEMBER {
            let usage = self.memo.costly.entry(function_id(&closure.function)).or_default();
            usage.runs += 1;
            usage.steps += steps;
        }
        result
    }

    fn remember(&mut self, roots: &CallRoots, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let (before, allowance) = (self.before_call(), self.allowance());
        let (setting, effects) = (self.setting(roots.closure), self.memo.uncacheable_effects);
        let watermark = std::mem::replace(&mut self.heap.watermark, before.time);
        let opened = std::mem::replace(&mut self.memo.oldest_opened, u64::MAX);
        let earlier = std::mem::take(&mut self.raised);
        let log = ReadLog::begin(before.time);
        let ((result, midway), notes) = self.taking_notes(|it| it.with_midway(run));
        self.add_notes(&notes);
        self.heap.watermark = watermark;
        let mut digest =
            Digest::new(Reads::Logged(&log), &self.access_paths, self.request_source(), setting);
        let is_repeatable = self.memo.uncacheable_effects == effects
            && self.memo.oldest_opened > before.time
            && self.fuel > 0;
        let key = is_repeatable.then(|| self.heap.as_it_was(before.mark, || digest.of_call(roots)));
        self.spend_fuel((MAX_PARTS - digest.budget) / 4);
        drop(log);
        if let Some((digest, given)) = key.flatten() {
            self.memo.add_pattern(roots, &given.keys);
            if let Some(call) =
                self.copy_call(&before, given, Outcome { result: result.clone(), midway, notes })
            {
                self.memo.count_if_constant(roots.closure, &call);
                let method = self.method().filter(|_| call.reads_method());
                self.memo.add((digest, method), call, allowance);
            }
        }
        self.memo.note_opened_record(opened);
        self.heap.prune_journal(before.mark);
        let own = std::mem::replace(&mut self.raised, earlier);
        self.add_raised(&own);
        result
    }
}
