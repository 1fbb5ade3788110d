//! Follows the graph from one result back to the tables, breadth first, so that each source is
//! found once for each transform, by a shortest path.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ReadId;
use super::graph::{Graph, Input, Label, Node, NodeId, Part, Way};
use crate::catalog::{Hop, Name, Within};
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
pub struct Reached {
    pub read: ReadId,
    pub source: Source,
    pub within: Within,
    pub hop: Hop,
}

#[derive(Default)]
pub struct Walked {
    pub reached: Vec<Reached>,
    pub doubts: Vec<usize>,
    pub cost: usize,
}

/// A list of members still to be accessed, as an index into [`Walker::paths`]. 0 is the empty list.
type Path = u32;

#[derive(Clone, Copy)]
struct Visit {
    node: NodeId,
    path: Path,
    /// The path to the member of the result being computed, innermost first.
    into: Path,
    /// Members under `target_path` that come from other inputs.
    except: Path,
    /// The combined derivation from this node to the result.
    way: Way,
    /// The index of the previous visit. `at` and `transform` describe the input followed from
    /// there.
    from: usize,
    at: Option<u32>,
    transform: Transform,
}

pub struct Walker<'g, 'a> {
    graph: &'g Graph<'a>,
    code: Code<'a>,
    /// The first member of each path, the rest of it, and its length.
    paths: Vec<(Name, Path, usize)>,
    path_ids: FxHashMap<(Name, Path), Path>,
    excerpts: FxHashMap<(NodeId, bool), Text>,
    star: Text,
    visits: Vec<Visit>,
    steps: Vec<Evidence>,
    seen: FxHashSet<(NodeId, [Path; 2], Transform, Class, bool)>,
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

    pub fn walk(&mut self, start: NodeId, derivation: Way) -> Walked {
        self.seen.clear();
        self.visits.clear();
        self.visits.push(Visit {
            node: start,
            path: 0,
            into: 0,
            except: 0,
            way: derivation,
            from: 0,
            at: None,
            transform: Transform::Copy,
        });
        let mut walked = Walked::default();
        let mut ends = Vec::<(_, usize)>::new();
        let mut best = FxHashMap::default();
        let mut next = 0;
        let mut is_volatile = false;
        while let Some(&visit) = self.visits.get(next) {
            let end = match self.graph.node(visit.node) {
                Node::Column(read, name) => Some((*read, Source::Column(name.clone()), visit.path)),
                Node::Unlisted(read) if visit.path == 0 => Some((*read, Source::Unlisted, 0)),
                Node::Unlisted(read) => {
                    let (name, rest, _) = &self.paths[visit.path as usize];
                    Some((*read, Source::Column(name.clone()), *rest))
                }
                Node::Rows(read) => Some((*read, Source::Rows, 0)),
                Node::Doubt(index) => {
                    walked.doubts.push(*index);
                    None
                }
                Node::Star(inner, at) => {
                    self.follow(next, &Input::new(*inner, Way::COPY).at(*at));
                    None
                }
                Node::Cited(_, input) => {
                    self.follow(next, input);
                    None
                }
                Node::Volatile => {
                    is_volatile |= visit.way.transform.role() == Role::Direct;
                    None
                }
                Node::Merge(inputs) | Node::Step(_, inputs) => {
                    walked.cost += inputs.len();
                    for input in inputs.iter() {
                        self.follow(next, input);
                    }
                    None
                }
            };
            if let Some(end) = end {
                let key = (end.clone(), visit.into, visit.way.transform);
                let slot = *best.entry(key).or_insert(ends.len());
                // Prefer a path that does not preserve members: it subsumes one that does.
                let rank = |derivation: Way| (derivation.class, !derivation.whole);
                match ends.get_mut(slot) {
                    None => ends.push((end, next)),
                    Some((_, old)) if rank(self.visits[*old].way) < rank(visit.way) => *old = next,
                    Some(_) => {}
                }
            }
            next += 1;
            if walked.cost > crate::limits::STATEMENT_WORK {
                return walked;
            }
        }
        for ((read, source, path), index) in ends {
            let Visit { way: derivation, into, except, .. } = self.visits[index];
            let evidence = self.evidence(index);
            walked.cost += evidence.len();
            let lossy = derivation.lossy;
            let whole = derivation.whole;
            let except = self.names(except);
            let volatile = is_volatile && derivation.transform.role() == Role::Direct;
            let hop = Hop {
                lossy,
                volatile,
                whole,
                except,
                ..Hop::new(derivation.transform, derivation.class, evidence)
            };
            let mut within = Within { from: self.names(path), to: self.names(into) };
            within.to.reverse();
            walked.reached.push(Reached { read, source, within, hop });
        }
        walked
    }

    fn follow(&mut self, from: usize, input: &Input) {
        let Visit { path, mut into, mut except, way: mut derivation, .. } = self.visits[from];
        let mut path = if input.way.whole { path } else { 0 };
        derivation.whole &= input.way.whole;
        let (wanted, rest, length) = self.paths[path as usize].clone();
        let depth = self.paths[into as usize].2;
        match &input.part {
            Part::Same => {}
            Part::Unnamed => {
                derivation =
                    if path == 0 { derivation } else { derivation.at_most(Class::Inferred) };
                (path, derivation.whole) = (0, false);
            }
            Part::Take(name) if length < MEMBER_DEPTH => path = self.prepend(name, path),
            Part::Take(name) => (path, derivation.whole) = (self.prepend(name, 0), false),
            Part::Member(name) if path != 0 && !wanted.resembles(name) => return,
            Part::Member(_) if path != 0 => path = rest,
            Part::Member(name) if derivation.whole && depth < MEMBER_DEPTH => {
                if self.names(except).iter().any(|except| except.resembles(name)) {
                    return;
                }
                (into, except) = (self.prepend(name, into), 0);
            }
            Part::Member(_) => derivation.whole = false,
            Part::Rest(names) if path != 0 && names.iter().any(|name| name.resembles(&wanted)) => {
                return;
            }
            Part::Rest(names) if path == 0 && derivation.whole => {
                except = names.iter().fold(except, |rest, name| self.prepend(name, rest));
            }
            Part::Rest(_) => {}
        }
        let derivation = derivation
            .keeping(input.way.transform)
            .at_most(input.way.class)
            .losing(input.way.lossy);
        if self.seen.insert((
            input.node,
            [path, into],
            derivation.transform,
            derivation.class,
            derivation.whole,
        )) {
            let node = input.node;
            let at = input.at;
            let transform = input.way.transform;
            self.visits.push(Visit {
                node,
                path,
                into,
                except,
                way: derivation,
                from,
                at,
                transform,
            });
        }
    }

    fn names(&self, mut path: Path) -> Vec<Name> {
        let mut names = Vec::new();
        while path != 0 {
            let (name, rest, _) = &self.paths[path as usize];
            names.push(name.clone());
            path = *rest;
        }
        names
    }

    fn prepend(&mut self, name: &Name, rest: Path) -> Path {
        *self.path_ids.entry((name.clone(), rest)).or_insert_with(|| {
            self.paths.push((name.clone(), rest, self.paths[rest as usize].2 + 1));
            self.paths.len() as Path - 1
        })
    }

    /// The steps from the source at this visit up to the result. Each cites where it names its input.
    fn evidence(&mut self, mut index: usize) -> Vec<Evidence> {
        // A literal at any step before a hash or a cipher may be its salt or its key.
        let strongest = self.visits[index].way.transform;
        let is_keyed = strongest.is_keyed();
        let mut steps = std::mem::take(&mut self.steps);
        let mut at = None;
        let mut transform = Transform::Copy;
        while index != 0 {
            let visit = self.visits[index];
            (at, transform) = (at.or(visit.at), visit.transform.after(transform));
            index = visit.from;
            let user = self.visits[index].node;
            let expression = match self.graph.node(user) {
                Node::Star(..) => Some(self.star.clone()),
                Node::Cited(cited, _) => {
                    steps.extend(cited.iter().map(|step| step.before(strongest)));
                    (at, transform) = (None, Transform::Copy);
                    continue;
                }
                Node::Step(Label::None, _) => None,
                Node::Step(Label::Clause(clause), _) => Some(Text::from(*clause)),
                Node::Step(Label::Expr(expr, literals), _) => {
                    let literals = if is_keyed { Literals::Hidden } else { *literals };
                    let quote = || excerpt::of_tree(expr, self.code.dialect, literals);
                    Some(self.excerpts.entry((user, is_keyed)).or_insert_with(quote).clone())
                }
                _ => continue,
            };
            let done = std::mem::replace(&mut transform, Transform::Copy);
            if let Some(offset) = at.take() {
                let step = Evidence::at(self.code.locator.position(offset as usize));
                let in_macro = self.code.locator.inner(offset as usize).map(Evidence::at);
                steps.push(Evidence {
                    expression,
                    transform: Some(done).filter(|done| !done.is_plain()),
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
