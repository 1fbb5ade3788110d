//! Records findings: places, writes, SQL queries and deletes.

use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Interpreter;
use super::leaves::{Leaf, UseKind};
use super::text::{has_placeholders, text_parts, text_with_placeholders};
use super::tracked::{AccessPathId, TrackedValue};
use super::value::{TextPart, Value};
use crate::flow::findings::{Flow, FlowKind, Place, Query, Removal, Source, SqlPart, Write};
use crate::flow::ir::Span;
use crate::flow::sym::Sym;
use crate::ledger::{Class, GapCode, Kind, Role, Transform};
use crate::limits;
use crate::text::secrets;
use crate::text::url;

/// Identifies a flow: target, target path, source, kind, job, and a digest of its exclusions and
/// candidate sources.
type FlowKey = (AccessPathId, Vec<Sym>, AccessPathId, FlowKind, Option<Sym>, u64);

/// The findings recorded so far, for deduplication.
#[derive(Default)]
pub struct Recorded {
    places: FxHashMap<(Kind, String, Option<usize>), usize>,
    flows: FxHashSet<FlowKey>,
    queries: FxHashMap<u64, usize>,
    pub gaps: FxHashMap<(Span, String), usize>,
    pub gap_reads: FxHashSet<(usize, Source)>,
    removals: FxHashSet<(usize, Span)>,
    pub field_mentions: FxHashSet<(AccessPathId, Span)>,
    pub validations: FxHashSet<(AccessPathId, Sym)>,
    /// The temporary views that SQL may read, each under its current name.
    views: Vec<(Sym, usize)>,
}

impl Recorded {
    pub fn views_digest(&self) -> u64 {
        digest(&self.views)
    }
}

fn digest(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

impl Interpreter {
    pub fn current_package(&self) -> usize {
        self.current_file().map_or(0, |file| file.package)
    }

    pub fn intern_place(&mut self, kind: Kind, name: String, class: Class) -> TrackedValue {
        let package = matches!(kind, Kind::Table | Kind::Endpoint | Kind::Log)
            .then(|| self.current_package());
        // A URL's credentials are redacted later, in a way that keeps the rest of the URL.
        let name = if matches!(kind, Kind::Cache | Kind::Topic | Kind::Index)
            || kind == Kind::File && !url::is_url(&name)
        {
            secrets::redact_name(&name, "*")
        } else {
            name
        };
        let places = &mut self.findings.places;
        let at = self.at;
        let place =
            *self.recorded.places.entry((kind, name.clone(), package)).or_insert_with(|| {
                places.push(Place {
                    kind,
                    name,
                    package,
                    at,
                    properties: Vec::new(),
                    is_variable: false,
                });
                places.len() - 1
            });
        TrackedValue::new(self.access_paths.root(Source::Place(place)), class)
    }

    /// A place that values only pass through. Whatever is read from it is `inferred`.
    pub fn intern_variable(&mut self, name: String) -> TrackedValue {
        let key = (Kind::Cache, format!("\0{name}"), None);
        let place = *self.recorded.places.entry(key).or_insert_with_key(|(kind, name, _)| {
            let (kind, name, properties) = (*kind, name.clone(), Vec::new());
            self.findings.places.push(Place {
                kind,
                name,
                package: None,
                at: self.at,
                properties,
                is_variable: true,
            });
            self.findings.places.len() - 1
        });
        TrackedValue::new(self.access_paths.root(Source::Place(place)), Class::Inferred)
    }

    /// The places that a name may mean. What is only known at run time is written `*`.
    pub fn resolve_places(&mut self, kind: Kind, name: &Value) -> Value {
        let mut names: Vec<_> = name
            .atoms()
            .iter()
            .filter_map(|atom| Some((text_with_placeholders(atom, "*")?, has_placeholders(atom))))
            .collect();
        // A setting is taken to have its default.
        let is_setting = |atom: &super::value::Atom| matches!(atom, super::value::Atom::Unknown(Some(origin)) if &**origin == "builtins.setting");
        let is_sure = names.len()
            == name.without_null_or_err().filter(|atom| !is_setting(atom)).atoms().len();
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
                self.record_gap(
                    GapCode::Dynamic,
                    message.clone(),
                    message,
                    "make the name a constant",
                    Vec::new(),
                );
            }
            let file = self.current_file().map_or("", |file| &file.path);
            let known = names.pop().map_or("*".into(), |(name, _)| name);
            let name = format!("{known} (in {})", self.function_name.as_deref().unwrap_or(file));
            return self.intern_place(kind, name, Class::Inferred).into();
        }
        if kind == Kind::External {
            let file = self.current_file().map_or("", |file| &file.path);
            for (name, _) in &mut names {
                *name =
                    super::third_party::name(name, self.function_name.as_deref().unwrap_or(file));
            }
        }
        let class = if is_sure { Class::Verified } else { Class::Inferred };
        names
            .into_iter()
            .map(|(name, _)| Value::from(self.intern_place(kind, name, class)))
            .collect()
    }

    /// The job to which a hop is attributed: the handler if either end is an endpoint, or else the
    /// current function.
    fn job_name(&self, ends: [AccessPathId; 2]) -> Option<Sym> {
        let is_served = ends.iter().any(|&end| self.place_kind(end) == Some(Kind::Endpoint));
        self.entry_points.name.filter(|_| is_served).or(self.function_name)
    }

    pub fn place_of(&self, tracked: &TrackedValue) -> Option<usize> {
        if let Source::Place(place) = self.access_paths.source(tracked.access_path) {
            Some(place)
        } else {
            None
        }
    }

    /// Caps a field at `inferred` if it seems to be copied from many tables, which suggests that
    /// the analysis lost precision.
    fn cap_ambiguous_copies(&self, leaves: &mut [Leaf]) {
        for field in leaves
            .chunk_by_mut(|a, b| a.0 == b.0)
            .filter(|field| field.len() > limits::VERIFIED_TABLES)
        {
            let is_copy = |leaf: &Leaf| leaf.1.kind.transform <= Transform::Cast;
            let sources: FxHashSet<_> = field
                .iter()
                .filter(|leaf| is_copy(leaf))
                .map(|(_, tracked)| self.access_paths.source(tracked.access_path))
                .collect();
            if sources.len() > limits::VERIFIED_TABLES {
                for (_, tracked) in field {
                    *tracked = tracked.capped_at(Class::Inferred).into();
                }
            }
        }
    }

    pub fn record_write(&mut self, targets: &Value, value: &Value, sight: UseKind) {
        let mut leaves = self.leaves(value, sight);
        if sight == UseKind::Serialized {
            self.cap_ambiguous_copies(&mut leaves);
        }
        for target in targets.tracked() {
            self.record_leaves(target, &leaves, sight);
        }
    }

    pub fn record_leaves(&mut self, target: &Rc<TrackedValue>, leaves: &[Leaf], sight: UseKind) {
        let keeps_names = matches!(sight, UseKind::Serialized | UseKind::Passed);
        let (Some(place), within) =
            (self.place_of(target), self.access_paths.field_ref(target.access_path).path)
        else {
            return;
        };
        self.log_write(target, leaves, sight);
        self.note_deletion_mark(place, &within);
        let mut writes = Vec::<Write>::new();
        for (path, tracked) in leaves {
            let mut tracked = tracked.capped_at(target.kind.class.min(self.max_class));
            tracked.kind.keeps_members &= keeps_names;
            // An edge cannot say which members a record had lost when it became text.
            if !tracked.kind.keeps_members
                && tracked.except.is_some()
                && self.place_kind(tracked.access_path) == Some(Kind::Endpoint)
            {
                tracked.kind.class = tracked.kind.class.min(Class::Inferred);
            }
            // An indirect dependency applies to the whole place, not to one field.
            let is_placed = keeps_names
                && (tracked.kind.transform.role() == Role::Direct
                    || !within.is_empty()
                    || !path.is_empty());
            let path = if is_placed { &path[..path.len().min(limits::MEMBER_DEPTH)] } else { &[] };
            let by = self.job_name([tracked.access_path, target.access_path]);
            if !self.recorded.flows.insert((
                target.access_path,
                path.to_vec(),
                tracked.access_path,
                tracked.kind,
                by,
                digest((&tracked.except, &tracked.candidate_sources)),
            )) {
                continue;
            }
            let flow = self.make_flow(&tracked, [&within[..], path].concat());
            match writes.iter_mut().find(|write| write.job == by) {
                Some(write) => write.flows.push(flow),
                None => writes.push(Write {
                    place,
                    flows: vec![flow],
                    defined_columns: None,
                    is_temporary: false,
                    job: by,
                    at: self.at,
                }),
            }
        }
        self.findings.writes.append(&mut writes);
    }

    /// Records that a place is created or replaced with these columns. `view` is its name in SQL,
    /// if it is a temporary view.
    pub fn record_definition(
        &mut self,
        targets: &Value,
        columns: Vec<Sym>,
        rows: &Value,
        view: Option<Sym>,
    ) {
        self.memo.mark_uncacheable();
        let leaves = self.leaves(rows, UseKind::Serialized);
        for target in targets.tracked() {
            let Some(place) = self.place_of(target) else { continue };
            let flows = leaves
                .iter()
                .map(|(path, tracked)| {
                    self.make_flow(&tracked.capped_at(target.kind.class), path.clone())
                })
                .collect();
            let defines = Some(columns.clone());
            let is_temporary = view.is_some();
            self.findings.writes.push(Write {
                place,
                flows,
                defined_columns: defines,
                is_temporary,
                job: self.function_name,
                at: self.at,
            });
            if let Some(name) = view {
                self.recorded.views.retain(|(old, _)| *old != name);
                self.recorded.views.push((name, place));
            }
        }
    }

    pub fn find_view(&self, name: Sym) -> Option<usize> {
        self.recorded
            .views
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(&name))
            .map(|(_, place)| *place)
    }

    pub fn record_removal(&mut self, targets: &Value, keys: &Value) {
        let leaves = self.leaves(keys, UseKind::Contents);
        for target in targets.tracked() {
            let Some(place) = self
                .place_of(target)
                .filter(|&place| self.recorded.removals.insert((place, self.at)))
            else {
                continue;
            };
            let ends =
                leaves.iter().map(|(_, tracked)| self.access_paths.field_ref(tracked.access_path));
            let keys = ends
                .filter(|end| end.source == Source::Place(place))
                .filter_map(|end| end.path.first().copied());
            self.findings.removals.push(Removal {
                place,
                keys: keys.collect(),
                job: self.function_name,
                at: self.at,
            });
        }
    }

    /// Records a query for each text that `sql` may be, and returns a row of the result.
    pub fn record_query(
        &mut self,
        sql: &Value,
        parameters: Vec<(Sym, Value)>,
        dialect: Option<Sym>,
    ) -> Value {
        let mut arguments = Vec::new();
        for (name, value) in parameters {
            let within = if name.is_empty() { &[][..] } else { std::slice::from_ref(&name) };
            for (path, tracked) in self.leaves(&value, UseKind::Serialized) {
                arguments.push((tracked, [within, &path[..]].concat()));
            }
        }
        let spliced = self.leaves(sql, UseKind::Contents);
        for tracked in arguments.iter().map(|one| &one.0).chain(spliced.iter().map(|one| &one.1)) {
            self.note_unlogged_use(tracked.access_path);
        }
        let texts: Vec<_> = sql.atoms().iter().filter_map(text_parts).collect();
        if texts.is_empty() || sql.tracked().next().is_some() {
            let mut reads: Vec<_> = arguments
                .iter()
                .map(|(tracked, _)| self.access_paths.source(tracked.access_path))
                .collect();
            reads.dedup();
            let message = "the SQL of this call is only known at run time";
            self.record_gap(
                GapCode::Dynamic,
                message.into(),
                "SQL is built at run time".into(),
                "write the statement out as plain SQL",
                reads,
            );
        }
        // Which arguments go with which of several texts is not known.
        let is_paired = texts.len() == 1 || arguments.is_empty();
        let class = if is_paired { self.max_class } else { self.max_class.min(Class::Inferred) };
        let mut rows = if texts.is_empty() { Value::UNKNOWN } else { Value::Nothing };
        for parts in texts {
            let mut key = Vec::from_iter(
                arguments
                    .iter()
                    .map(|(tracked, to)| digest((tracked.access_path, tracked.kind, to))),
            );
            let mut piece = |part: &TextPart| match part {
                TextPart::Literal(text, at) => {
                    key.push(digest(text));
                    SqlPart::Literal(*text, *at)
                }
                TextPart::Placeholder(value) => {
                    key.extend(
                        value.tracked().map(|tracked| digest((tracked.access_path, tracked.kind))),
                    );
                    SqlPart::Placeholder(
                        value
                            .tracked()
                            .map(|tracked| self.make_flow(tracked, Vec::new()))
                            .collect(),
                    )
                }
            };
            let text = parts.iter().map(&mut piece).collect();
            let key = xxhash_rust::xxh3::xxh3_64(
                format!("{key:?}{:?}{class}{}", self.at, self.recorded.views_digest()).as_bytes(),
            );
            let index = *self.recorded.queries.entry(key).or_insert(self.findings.queries.len());
            if index == self.findings.queries.len() {
                let is_served = arguments.iter().any(|(tracked, _)| {
                    self.place_kind(tracked.access_path) == Some(Kind::Endpoint)
                });
                let arguments: Vec<Flow> = arguments
                    .iter()
                    .map(|(tracked, to)| self.make_flow(tracked, to.clone()))
                    .collect();
                let views = self.recorded.views.clone();
                let by = self.entry_points.name.filter(|_| is_served).or(self.function_name);
                self.findings.queries.push(Query {
                    text,
                    arguments,
                    views,
                    dialect,
                    class,
                    package: self.current_package(),
                    job: by,
                    at: self.at,
                });
            }
            let access_path = self.access_paths.root(Source::Query(index));
            self.entry_points.row_dependencies.entry(access_path).or_insert(self.at);
            rows.join(&self.with_step(TrackedValue::new(access_path, self.max_class), None).into());
        }
        rows
    }
}
