//! Records findings: writes, SQL queries, deletes and gaps.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Machine;
use super::leaves::{Leaf, Sight};
use super::text::{has_holes, parts_of, spelled};
use super::trace::{Spot, Trace};
use super::value::{Part, Value};
use crate::flow::findings::{Doubt, Flow, Piece, Place, Query, Removal, Source, Way, Write};
use crate::flow::ir::At;
use crate::flow::sym::Sym;
use crate::ledger::{Class, GapCode, Kind, Role, Transform};
use crate::limits;
use crate::text::secrets;

/// Identifies a flow: target, target path, source, kind, job, and a digest of its exclusions and
/// candidate sources.
type Written = (Spot, Vec<Sym>, Spot, Way, Option<Sym>, u64);

/// The findings recorded so far, for deduplication.
#[derive(Default)]
pub struct Seen {
    places: FxHashMap<(Kind, String, Option<usize>), usize>,
    flows: FxHashSet<Written>,
    queries: FxHashMap<u64, usize>,
    doubts: FxHashMap<(At, String), usize>,
    removals: FxHashSet<(usize, At)>,
    pub sites: FxHashSet<(Spot, At)>,
    pub checks: FxHashSet<(Spot, Sym)>,
    /// The temporary views that SQL may read, each under its current name.
    views: Vec<(Sym, usize)>,
}

fn digest(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Machine {
    pub(super) fn package(&self) -> usize {
        self.own_file().map_or(0, |file| file.package)
    }

    pub(super) fn place(&mut self, kind: Kind, name: String, class: Class) -> Trace {
        let package =
            matches!(kind, Kind::Table | Kind::Endpoint | Kind::Log).then(|| self.package());
        // A URL's credentials are redacted later, in a way that keeps the rest of the URL.
        let name = if matches!(kind, Kind::Cache | Kind::Topic | Kind::Index)
            || kind == Kind::File && !name.contains("://")
        {
            secrets::redact_name(&name, "*")
        } else {
            name
        };
        let places = &mut self.found.places;
        let at = self.at;
        let place = *self.seen.places.entry((kind, name.clone(), package)).or_insert_with(|| {
            places.push(Place { kind, name, package, at, properties: Vec::new() });
            places.len() - 1
        });
        Trace::of(self.spots.root(Source::Place(place)), class)
    }

    /// The places that a name may mean. What is only known at run time is written `*`.
    pub(super) fn places(&mut self, kind: Kind, name: &Value) -> Value {
        let mut names: Vec<_> = name
            .atoms()
            .iter()
            .filter_map(|atom| Some((spelled(atom, "*")?, has_holes(atom))))
            .collect();
        let is_sure = names.len() == name.present().atoms().len();
        if names.iter().any(|(_, has_holes)| !has_holes) {
            names.retain(|(_, has_holes)| !has_holes);
        }
        // Keys and paths are patterns, whose parts are meant to vary.
        let is_pattern = matches!(kind, Kind::Cache | Kind::File | Kind::External);
        // `*/*.json` says nothing of which files it means, so it must not join their writers and readers.
        let is_blank = |name: &str| {
            !name.rsplit_once('.').map_or(name, |(stem, _)| stem).contains(char::is_alphanumeric)
        };
        let is_any_file = kind == Kind::File
            && names.iter().all(|(name, has_holes)| *has_holes && is_blank(name));
        names.retain(|(name, has_holes)| {
            is_any_file || !(kind == Kind::File && *has_holes && is_blank(name))
        });
        if names.is_empty() || is_any_file || !is_pattern && names[0].1 {
            let message = format!("the name of the {kind} is only known at run time");
            // Most files hold no field that is traced, and one that does shows as a dataset.
            if kind != Kind::File {
                self.doubt(
                    GapCode::Dynamic,
                    message.clone(),
                    message,
                    "make the name a constant",
                    Vec::new(),
                );
            }
            let file = self.own_file().map_or("", |file| &file.path);
            let known = names.pop().map_or("*".into(), |(name, _)| name);
            let name = format!("{known} (in {})", self.function_name.as_deref().unwrap_or(file));
            return self.place(kind, name, Class::Inferred).into();
        }
        let class = if is_sure { Class::Verified } else { Class::Inferred };
        names.into_iter().map(|(name, _)| Value::from(self.place(kind, name, class))).collect()
    }

    /// The job to which a hop is attributed: the handler if either end is an endpoint, or else the
    /// current function.
    fn job(&self, ends: [Spot; 2]) -> Option<Sym> {
        let is_served = ends.iter().any(|&end| self.kind_of(end) == Some(Kind::Endpoint));
        self.entries.name.filter(|_| is_served).or(self.function_name)
    }

    pub(super) fn place_of(&self, trace: &Trace) -> Option<usize> {
        if let Source::Place(place) = self.spots.source(trace.spot) { Some(place) } else { None }
    }

    /// Caps a field at `inferred` if it seems to be copied from many tables, which suggests that
    /// the analysis lost precision.
    fn doubt_crowds(&self, leaves: &mut [Leaf]) {
        for field in
            leaves.chunk_by_mut(|a, b| a.0 == b.0).filter(|field| field.len() > limits::SURE_TABLES)
        {
            let is_copy = |leaf: &Leaf| leaf.1.way.transform <= Transform::Cast;
            let sources: FxHashSet<_> = field
                .iter()
                .filter(|leaf| is_copy(leaf))
                .map(|(_, trace)| self.spots.source(trace.spot))
                .collect();
            if sources.len() > limits::SURE_TABLES {
                for (_, trace) in field {
                    *trace = trace.at_most(Class::Inferred).into();
                }
            }
        }
    }

    pub(super) fn write(&mut self, targets: &Value, value: &Value, sight: Sight) {
        let mut leaves = self.leaves(value, sight);
        if sight == Sight::Sent {
            self.doubt_crowds(&mut leaves);
        }
        for target in targets.traces() {
            let (Some(place), within) = (self.place_of(target), self.spots.end(target.spot).path)
            else {
                continue;
            };
            let mut writes = Vec::<Write>::new();
            for (path, trace) in &leaves {
                let mut trace = trace.at_most(target.way.class.min(self.ceiling));
                trace.way.whole &= sight == Sight::Sent;
                // An edge cannot say which members a record had lost when it became text.
                if !trace.way.whole
                    && trace.except.is_some()
                    && self.kind_of(trace.spot) == Some(Kind::Endpoint)
                {
                    trace.way.class = trace.way.class.min(Class::Inferred);
                }
                // An indirect dependency applies to the whole place, not to one field.
                let is_placed = sight == Sight::Sent
                    && (trace.way.transform.role() == Role::Direct
                        || !within.is_empty()
                        || !path.is_empty());
                let path =
                    if is_placed { &path[..path.len().min(limits::MEMBER_DEPTH)] } else { &[] };
                let by = self.job([trace.spot, target.spot]);
                if !self.seen.flows.insert((
                    target.spot,
                    path.to_vec(),
                    trace.spot,
                    trace.way,
                    by,
                    digest((&trace.except, &trace.rivals)),
                )) {
                    continue;
                }
                let flow = self.flow(&trace, [&within[..], path].concat());
                match writes.iter_mut().find(|write| write.by == by) {
                    Some(write) => write.flows.push(flow),
                    None => writes.push(Write {
                        place,
                        flows: vec![flow],
                        defines: None,
                        is_temporary: false,
                        by,
                        at: self.at,
                    }),
                }
            }
            self.found.writes.append(&mut writes);
        }
    }

    /// Records that a place is created or replaced with these columns. `view` is its name in SQL,
    /// if it is a temporary view.
    pub(super) fn define(
        &mut self,
        targets: &Value,
        columns: Vec<Sym>,
        rows: &Value,
        view: Option<Sym>,
    ) {
        self.summaries.forbid();
        let leaves = self.leaves(rows, Sight::Sent);
        for target in targets.traces() {
            let Some(place) = self.place_of(target) else { continue };
            let flows = leaves
                .iter()
                .map(|(path, trace)| self.flow(&trace.at_most(target.way.class), path.clone()))
                .collect();
            let defines = Some(columns.clone());
            let is_temporary = view.is_some();
            self.found.writes.push(Write {
                place,
                flows,
                defines,
                is_temporary,
                by: self.function_name,
                at: self.at,
            });
            if let Some(name) = view {
                self.seen.views.retain(|(old, _)| *old != name);
                self.seen.views.push((name, place));
            }
        }
    }

    pub(super) fn view(&self, name: Sym) -> Option<usize> {
        self.seen
            .views
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(&name))
            .map(|(_, place)| *place)
    }

    pub(super) fn remove(&mut self, targets: &Value, keys: &Value) {
        let leaves = self.leaves(keys, Sight::Held);
        for target in targets.traces() {
            let Some(place) =
                self.place_of(target).filter(|&place| self.seen.removals.insert((place, self.at)))
            else {
                continue;
            };
            let ends = leaves.iter().map(|(_, trace)| self.spots.end(trace.spot));
            let keys = ends
                .filter(|end| end.source == Source::Place(place))
                .filter_map(|end| end.path.first().copied());
            self.found.removals.push(Removal {
                place,
                keys: keys.collect(),
                by: self.function_name,
                at: self.at,
            });
        }
    }

    /// Records a query for each text that `sql` may be, and returns a row of the result.
    pub(super) fn query(
        &mut self,
        sql: &Value,
        parameters: Vec<(Sym, Value)>,
        dialect: Option<Sym>,
    ) -> Value {
        let mut arguments = Vec::new();
        for (name, value) in parameters {
            let within = if name.is_empty() { &[][..] } else { std::slice::from_ref(&name) };
            for (path, trace) in self.leaves(&value, Sight::Sent) {
                arguments.push((trace, [within, &path[..]].concat()));
            }
        }
        let texts: Vec<_> = sql.atoms().iter().filter_map(parts_of).collect();
        if texts.is_empty() || sql.traces().next().is_some() {
            let mut reads: Vec<_> =
                arguments.iter().map(|(trace, _)| self.spots.source(trace.spot)).collect();
            reads.dedup();
            let message = "the SQL of this call is only known at run time";
            self.doubt(
                GapCode::Dynamic,
                message.into(),
                "SQL is built at run time".into(),
                "write the statement out as plain SQL",
                reads,
            );
        }
        // Which arguments go with which of several texts is not known.
        let is_paired = texts.len() == 1 || arguments.is_empty();
        let class = if is_paired { self.ceiling } else { self.ceiling.min(Class::Inferred) };
        let mut rows = if texts.is_empty() { Value::UNKNOWN } else { Value::Nothing };
        for parts in texts {
            let mut key = Vec::from_iter(
                arguments.iter().map(|(trace, to)| digest((trace.spot, trace.way, to))),
            );
            let mut piece = |part: &Part| match part {
                Part::Known(text, at) => {
                    key.push(digest(text));
                    Piece::Known(*text, *at)
                }
                Part::Hole(value) => {
                    key.extend(value.traces().map(|trace| digest((trace.spot, trace.way))));
                    Piece::Hole(value.traces().map(|trace| self.flow(trace, Vec::new())).collect())
                }
            };
            let text = parts.iter().map(&mut piece).collect();
            let key = xxhash_rust::xxh3::xxh3_64(
                format!("{key:?}{:?}{class}{}", self.at, digest(&self.seen.views)).as_bytes(),
            );
            let index = *self.seen.queries.entry(key).or_insert(self.found.queries.len());
            if index == self.found.queries.len() {
                let is_served = arguments
                    .iter()
                    .any(|(trace, _)| self.kind_of(trace.spot) == Some(Kind::Endpoint));
                let arguments: Vec<Flow> =
                    arguments.iter().map(|(trace, to)| self.flow(trace, to.clone())).collect();
                let views = self.seen.views.clone();
                let by = self.entries.name.filter(|_| is_served).or(self.function_name);
                self.found.queries.push(Query {
                    text,
                    arguments,
                    views,
                    dialect,
                    class,
                    package: self.package(),
                    by,
                    at: self.at,
                });
            }
            let spot = self.spots.root(Source::Query(index));
            self.entries.touched.entry(spot).or_insert(self.at);
            rows.join(&self.stepped(Trace::of(spot, self.ceiling), None).into());
        }
        rows
    }

    pub(super) fn doubt(
        &mut self,
        code: GapCode,
        message: String,
        cause: String,
        next: &str,
        reads: Vec<Source>,
    ) {
        if !self.at.is_real() {
            return;
        }
        let at = self.at;
        let all = &mut self.found.doubts;
        let index = *self.seen.doubts.entry((at, message.clone())).or_insert_with(|| {
            all.push(Doubt { code, at, message, cause, next: next.into(), reads: Vec::new() });
            all.len() - 1
        });
        for source in reads {
            if !all[index].reads.contains(&source) {
                all[index].reads.push(source);
            }
        }
    }

    pub(super) fn limit(&mut self, message: &str) {
        self.doubt(
            GapCode::Limit,
            message.into(),
            message.into(),
            "check this code by hand",
            Vec::new(),
        );
    }

    pub(super) fn mind_fuel(&mut self) {
        if self.fuel == 0 {
            self.limit("following the code from here takes too many steps");
        }
    }
}
