//! Follows the graph from one result back to the tables, breadth first, so that each source is
//! found once for each transform, by a shortest path.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ReadId;
use super::graph::{Derivation, Graph, GraphNode, Input, NodeId, Projection, StepLabel};
use crate::catalog::{Hop, Name, NestedPaths};
use crate::ledger::{Class, Evidence, Role, Text, Transform};
use crate::limits::MEMBER_DEPTH;
use crate::sql::excerpt::Literals;
use crate::sql::{Code, excerpt};

/// The part of a table at which a walk ends.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Column(Name),
    /// Every column that is not listed.
    Unlisted,
    Rows,
}

#[derive(Clone)]
pub struct ReachedSource {
    pub read: ReadId,
    pub source: Source,
    pub within: NestedPaths,
    pub hop: Hop,
}

#[derive(Default)]
pub struct WalkResult {
    pub reached: Vec<ReachedSource>,
    pub gaps: Vec<usize>,
    pub cost: usize,
}

/// A list of members still to be accessed, as an index into [`Walker::paths`]. 0 is the empty list.
type MemberPath = u32;

#[derive(Clone, Copy)]
struct Visit {
    node: NodeId,
    path: MemberPath,
    /// The path to the member of the result being computed, innermost first.
    target_path: MemberPath,
    /// Members under `target_path` that come from other inputs.
    except: MemberPath,
    /// Only a part of this node's value is wanted, and no path says which.
    is_partial: bool,
    /// The combined derivation from this node to the result.
    derivation: Derivation,
    /// The index of the previous visit. `at` and `transform` describe the input followed from
    /// there.
    parent: usize,
    at: Option<u32>,
    transform: Transform,
}

/// What makes two visits of a node differ.
type VisitKey = (NodeId, [MemberPath; 2], Transform, Class, [bool; 2]);

pub struct Walker<'g, 'a> {
    graph: &'g Graph<'a>,
    code: Code<'a>,
    /// The first member of each path, the rest of it, and its length.
    paths: Vec<(Name, MemberPath, usize)>,
    path_ids: FxHashMap<(Text, bool, MemberPath), MemberPath>,
    excerpts: FxHashMap<(NodeId, bool), Text>,
    star: Text,
    visits: Vec<Visit>,
    steps: Vec<Evidence>,
    seen: FxHashSet<VisitKey>,
}

impl<'g, 'a> Walker<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, code: Code<'a>) -> Self {
        let paths = vec![(Name::new(""), 0, 0)];
        Self {
            graph,
            code,
            paths,
            path_ids: FxHashMap::default(),
            excerpts: FxHashMap::default(),
            star: "*".into(),
            visits: Vec::new(),
            steps: Vec::new(),
            seen: FxHashSet::default(),
        }
    }

    pub fn walk(&mut self, start: NodeId, derivation: Derivation) -> WalkResult {
        self.seen.clear();
        self.visits.clear();
        self.visits.push(Visit {
            node: start,
            path: 0,
            target_path: 0,
            except: 0,
            derivation,
            is_partial: false,
            parent: 0,
            at: None,
            transform: Transform::Copy,
        });
        let mut walked = WalkResult::default();
        let mut ends = Vec::<(_, usize)>::new();
        let mut best = FxHashMap::default();
        let mut next = 0;
        let mut is_volatile = false;
        while let Some(&visit) = self.visits.get(next) {
            let end = match self.graph.node(visit.node) {
                GraphNode::Column(read, name) => {
                    Some((*read, Source::Column(name.clone()), visit.path))
                }
                GraphNode::Unlisted(read) if visit.path == 0 => Some((*read, Source::Unlisted, 0)),
                GraphNode::Unlisted(read) => {
                    let (name, rest, _) = &self.paths[visit.path as usize];
                    Some((*read, Source::Column(name.clone()), *rest))
                }
                GraphNode::Rows(read) => Some((*read, Source::Rows, 0)),
                GraphNode::Gap(index) => {
                    walked.gaps.push(*index);
                    None
                }
                GraphNode::Star(inner, at) => {
                    self.visit_input(next, &Input::new(*inner, Derivation::COPY).at(*at));
                    None
                }
                GraphNode::Precomputed(_, input) => {
                    self.visit_input(next, input);
                    None
                }
                GraphNode::Volatile => {
                    is_volatile |= visit.derivation.transform.role() == Role::Direct;
                    None
                }
                GraphNode::Merge(inputs) | GraphNode::Step(_, inputs) => {
                    walked.cost += inputs.len();
                    // Nothing says which of several inputs a member of a computed value comes from.
                    let is_opaque = |input: &&Input| {
                        !input.derivation.whole
                            && input.derivation.transform.role() == Role::Direct
                            && !matches!(
                                self.graph.node(input.node),
                                GraphNode::Gap(_) | GraphNode::Volatile
                            )
                    };
                    let opaque = || {
                        inputs
                            .iter()
                            .filter(is_opaque)
                            .filter(|input| input.node != NodeId::CONSTANT)
                    };
                    // Of a computed map, even a single input may be in the keys alone.
                    let is_computed =
                        |input: &Input| input.derivation.transform == Transform::Compute;
                    let is_guess = visit.path != 0 && opaque().count() > 1
                        || visit.is_partial && opaque().any(is_computed);
                    for input in inputs.iter() {
                        if is_guess && !input.derivation.whole {
                            let derivation = input.derivation.at_most(Class::Inferred);
                            self.visit_input(next, &Input { derivation, ..input.clone() });
                        } else {
                            self.visit_input(next, input);
                        }
                    }
                    None
                }
            };
            if let Some(end) = end {
                let key = (end.clone(), visit.target_path, visit.derivation.transform);
                let slot = *best.entry(key).or_insert(ends.len());
                // Prefer a path that does not preserve members: it subsumes one that does.
                let rank = |derivation: Derivation| (derivation.class, !derivation.whole);
                match ends.get_mut(slot) {
                    None => ends.push((end, next)),
                    Some((_, old))
                        if rank(self.visits[*old].derivation) < rank(visit.derivation) =>
                    {
                        *old = next
                    }
                    Some(_) => {}
                }
            }
            next += 1;
            if walked.cost > crate::limits::STATEMENT_WORK {
                return walked;
            }
        }
        for ((read, source, path), index) in ends {
            let Visit { derivation, target_path: into, except, .. } = self.visits[index];
            let evidence = self.evidence(index);
            walked.cost += evidence.len();
            let lossy = derivation.lossy;
            let whole = derivation.whole;
            let except = self.path_names(except);
            let volatile = is_volatile && derivation.transform.role() == Role::Direct;
            let hop = Hop {
                query: None,
                lossy,
                volatile,
                whole,
                except,
                ..Hop::new(derivation.transform, derivation.class, evidence)
            };
            let mut within = NestedPaths { from: self.path_names(path), to: self.path_names(into) };
            within.to.reverse();
            walked.reached.push(ReachedSource { read, source, within, hop });
        }
        walked
    }

    fn visit_input(&mut self, from: usize, input: &Input) {
        let Visit {
            path, target_path: mut into, mut except, mut derivation, mut is_partial, ..
        } = self.visits[from];
        let mut path = if input.derivation.whole { path } else { 0 };
        derivation.whole &= input.derivation.whole;
        let (wanted, rest, length) = self.paths[path as usize].clone();
        let depth = self.paths[into as usize].2;
        match &input.projection {
            Projection::Identity => {}
            Projection::GetPart => is_partial = true,
            Projection::GetMember(name) if length < MEMBER_DEPTH => path = self.prepend(name, path),
            Projection::GetMember(name) => {
                (path, derivation.whole) = (self.prepend(name, 0), false)
            }
            Projection::AsMember(name)
                if path != 0
                    && (!wanted.eq_ignore_case(name)
                        || name.is_exact() && name.text() != wanted.text()) =>
            {
                return;
            }
            Projection::AsMember(_) if path != 0 => path = rest,
            Projection::AsMember(name) if derivation.whole && depth < MEMBER_DEPTH => {
                if self.path_names(except).iter().any(|except| except.eq_ignore_case(name)) {
                    return;
                }
                (into, except) = (self.prepend(name, into), 0);
            }
            Projection::AsMember(_) => derivation.whole = false,
            Projection::AllExcept(names)
                if path != 0 && names.iter().any(|name| name.eq_ignore_case(&wanted)) =>
            {
                return;
            }
            Projection::AllExcept(names) if path == 0 && derivation.whole => {
                except = names.iter().fold(except, |rest, name| self.prepend(name, rest));
            }
            Projection::AllExcept(_) => {}
        }
        let derivation = derivation
            .through_whole(input.derivation.transform)
            .at_most(input.derivation.class)
            .with_lossy(input.derivation.lossy);
        if self.seen.insert((
            input.node,
            [path, into],
            derivation.transform,
            derivation.class,
            [derivation.whole, is_partial],
        )) {
            let node = input.node;
            let at = input.at;
            let transform = input.derivation.transform;
            self.visits.push(Visit {
                node,
                path,
                target_path: into,
                except,
                derivation,
                is_partial,
                parent: from,
                at,
                transform,
            });
        }
    }

    fn path_names(&self, mut path: MemberPath) -> Vec<Name> {
        let mut names = Vec::new();
        while path != 0 {
            let (name, rest, _) = &self.paths[path as usize];
            names.push(name.clone());
            path = *rest;
        }
        names
    }

    fn prepend(&mut self, name: &Name, rest: MemberPath) -> MemberPath {
        *self.path_ids.entry((name.text().clone(), name.is_exact(), rest)).or_insert_with(|| {
            self.paths.push((name.clone(), rest, self.paths[rest as usize].2 + 1));
            self.paths.len() as MemberPath - 1
        })
    }

    /// The steps from the source at this visit up to the result. Each cites where it names its input.
    fn evidence(&mut self, mut index: usize) -> Vec<Evidence> {
        // A literal at any step before a hash or a cipher may be its salt or its key.
        let strongest = self.visits[index].derivation.transform;
        let is_keyed = strongest.may_use_secret();
        let mut steps = std::mem::take(&mut self.steps);
        let mut at = None;
        let mut transform = Transform::Copy;
        while index != 0 {
            let visit = self.visits[index];
            (at, transform) = (at.or(visit.at), visit.transform.after(transform));
            index = visit.parent;
            let user = self.visits[index].node;
            let expression = match self.graph.node(user) {
                GraphNode::Star(..) => Some(self.star.clone()),
                GraphNode::Precomputed(cited, _) => {
                    steps.extend(cited.iter().map(|step| step.redacted_for(strongest)));
                    (at, transform) = (None, Transform::Copy);
                    continue;
                }
                GraphNode::Step(StepLabel::None, _) => None,
                GraphNode::Step(StepLabel::Clause(clause), _) => Some(Text::from(*clause)),
                GraphNode::Step(StepLabel::Expr(expr, literals), _) => {
                    let literals = if is_keyed { Literals::Hidden } else { *literals };
                    let quote = || excerpt::of_tree(expr, self.code.dialect, literals);
                    Some(self.excerpts.entry((user, is_keyed)).or_insert_with(quote).clone())
                }
                _ => continue,
            };
            let done = std::mem::replace(&mut transform, Transform::Copy);
            if let Some(offset) = at.take() {
                let step = Evidence::at(self.code.locator.position(offset as usize));
                let in_macro = self.code.locator.macro_position(offset as usize).map(Evidence::at);
                steps.push(Evidence {
                    expression,
                    transform: Some(done).filter(|done| !done.is_identity()),
                    ..step
                });
                steps.extend(in_macro);
            }
        }
        // There are many edges, so allocate no spare capacity.
        let mut exact = Vec::with_capacity(steps.len());
        exact.append(&mut steps);
        self.steps = steps;
        exact
    }
}
