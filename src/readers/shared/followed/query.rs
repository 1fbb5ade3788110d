//! Binds the SQL that code runs, with the lineage of its parameters.

use std::rc::Rc;

use super::origin::Origins;
use super::{Binder, Followed};
use crate::catalog::{
    Catalog, Change, Fact, Found, Lookup, Name, Namespace, Origin, TableName, Value,
};
use crate::catalog::{Claim, Effect};
use crate::flow::findings::{self, Piece, Query, position, positional};
use crate::flow::{At, Sym};
use crate::ledger::{Class, Gap, GapCode, Position, Text, Transform};
use crate::readers::shared::statement::claims;
use crate::sql::embedded::{self, Parameter};
use crate::sql::{
    self, Body, Code, Context, Dialect, Locator, Output, Routines, Statement, Variable, Variables,
};

/// A query's text, ready to be bound.
pub struct Prepared {
    sql: String,
    dialect: &'static Dialect,
    parameters: Vec<(usize, Parameter)>,
    /// The offset of each part in `sql`, and its span in the code.
    parts: Vec<(usize, At)>,
    has_holes: bool,
}

#[derive(Default)]
pub struct Bound {
    pub output: Output,
    pub facts: std::cell::RefCell<Vec<Fact>>,
}

struct Cited<'a>(&'a Followed, &'a Prepared, &'a Query);

impl Locator for Cited<'_> {
    fn position(&self, offset: usize) -> Position {
        let Self(analysis, prepared, query) = self;
        let part = prepared
            .parts
            .partition_point(|(start, _)| *start <= offset)
            .checked_sub(1)
            .map(|index| prepared.parts[index]);
        analysis.position(match part.filter(|(_, at)| at.is_real()) {
            Some((start, at)) => {
                At { start: (at.start + (offset - start) as u32).min(at.end.max(at.start)), ..at }
            }
            None => query.at,
        })
    }
}

impl Prepared {
    pub fn text(query: &Query) -> (String, Vec<(usize, At)>) {
        let (mut sql, mut parts) = (String::new(), Vec::new());
        for (number, piece) in query.text.iter().enumerate() {
            let (text, at) = match piece {
                Piece::Known(text, at) => (text.to_string(), *at),
                Piece::Hole(_) => (embedded::hole(number), At::NOWHERE),
            };
            parts.push((sql.len(), at));
            sql += &text;
        }
        (sql, parts)
    }

    pub fn new(query: &Query, dialect: &'static Dialect) -> Self {
        let (sql, parts) = Self::text(query);
        let is_named = |name: &str| {
            query.arguments.iter().any(|flow| flow.to.first().is_some_and(|own| bare(own) == name))
        };
        let (sql, parameters) = embedded::prepare(&sql, dialect, is_named);
        Self {
            sql,
            dialect,
            parameters,
            parts,
            has_holes: query.text.iter().any(|piece| matches!(piece, Piece::Hole(_))),
        }
    }
}

fn bare(name: &str) -> &str {
    name.trim_start_matches([':', '@', '$'])
}

impl Followed {
    fn with_statements<T>(
        &self,
        index: usize,
        work: impl FnOnce(Code, Namespace, Vec<Statement>) -> T,
    ) -> T {
        let (query, prepared) = (&self.findings.queries[index], &self.prepared[index]);
        let code = Code {
            sql: &prepared.sql,
            dialect: prepared.dialect,
            locator: &Cited(self, prepared, query),
        };
        let statements = sql::split(code.sql, code.dialect)
            .into_iter()
            .map(|piece| Statement::read(&code, piece.range));
        work(
            code,
            self.namespace(query.package, self.position(query.at).file),
            statements.collect(),
        )
    }

    /// The tables that a query creates or alters.
    pub fn claims(&self, index: usize) -> Vec<Claim> {
        let text = self.prepared[index].sql.to_ascii_lowercase();
        if !["create", "alter", "into"].iter().any(|word| text.contains(word)) {
            return Vec::new();
        }
        self.with_statements(index, |_, namespace, statements| {
            let all = statements.iter().flat_map(|statement| claims(statement, &namespace));
            all.filter(|claim| claim.effect != Effect::Drops).collect()
        })
    }
}

/// The catalog, plus the data frames that code has registered as views.
struct WithViews<'a>(&'a Binder<'a>, &'a [(Sym, usize)]);

impl Lookup for WithViews<'_> {
    fn catalog(&self) -> &Catalog {
        self.0.tables.catalog()
    }

    fn find(&self, namespace: &Namespace, name: &TableName) -> Found {
        match self.1.iter().find(|(view, _)| {
            name.qualifiers().len() < 2 && view.eq_ignore_ascii_case(name.last().text())
        }) {
            Some(&(_, place)) => {
                Found { table: self.0.table(place).0, class: Class::Verified, rivals: Vec::new() }
            }
            None => self.0.tables.find(namespace, name),
        }
    }

    fn is_waiting(&self) -> bool {
        self.0.tables.is_waiting()
    }
}

impl Binder<'_> {
    pub(super) fn result(&self, index: usize) -> Rc<Bound> {
        if let Some(known) = self.results.borrow().get(&index) {
            return known.clone();
        }
        let bound = Rc::new(self.bind(index));
        self.results.borrow_mut().insert(index, bound.clone());
        bound
    }

    /// The facts that a query produces, other than its result.
    pub fn query_facts(&self, index: usize) -> Vec<Fact> {
        self.result(index).facts.take()
    }

    fn bind(&self, index: usize) -> Bound {
        let (analysis, query) = (self.followed, &self.followed.findings.queries[index]);
        let prepared = &analysis.prepared[index];
        let (mut variables, mut reads) = (Variables::default(), Vec::new());
        for (offset, parameter) in &prepared.parameters {
            let value = self.argument(query, parameter);
            reads.extend(value.flows.iter().map(|flow| flow.table.clone()));
            variables.set(&embedded::parameter_name(*offset), Variable::of(value));
        }
        let at = analysis.position(query.at);
        let dynamic = prepared.has_holes.then(|| {
            let message = "part of this SQL is only known at run time";
            Gap::new(
                GapCode::Dynamic,
                at.clone(),
                message,
                "write the statement out, and pass values as parameters",
            )
            .because("SQL is built at run time")
        });
        let class = query
            .class
            .min(analysis.packages[query.package].class)
            .min(if prepared.has_holes { Class::Inferred } else { Class::Verified });
        let (mut output, mut facts) = (Output::default(), Vec::new());
        analysis.with_statements(index, |code, namespace, statements| {
            let (tables, routines) = (&WithViews(self, &query.views), &Routines::default());
            let cx =
                Context { code, namespace: &namespace, tables, routines, variables: &variables };
            for statement in
                statements.iter().filter(|statement| !matches!(statement.body, Body::Drop { .. }))
            {
                let (given, mut new_facts) = embedded::run(cx, statement, dynamic.as_ref());
                let is_unread = matches!(statement.body, Body::Idle | Body::Program(_))
                    && code.sql[statement.range.clone()].contains('?');
                if is_unread && !reads.is_empty() {
                    let message =
                        "fieldtrace does not follow what this statement does with its parameters";
                    new_facts.push(Fact::Doubt(
                        None,
                        Gap::new(
                            GapCode::Unsupported,
                            at.clone(),
                            message,
                            "read the statement by hand",
                        )
                        .into(),
                    ));
                }
                output = given;
                facts.push(Fact::Next);
                facts.append(&mut new_facts);
            }
        });
        let by = query.by.map(|by| Text::from(by.text()));
        facts.retain(|fact| match fact {
            Fact::Unread(..) => false,
            Fact::Change(table, change, _) => {
                *table == crate::catalog::TableRef::New
                    || matches!(change, Change::AddColumn(..) | Change::AddKey(_))
            }
            _ => true,
        });
        for fact in &mut facts {
            fact.weaken(class);
            fact.attribute(None, by.as_ref());
            match fact {
                // Code may run in any order, so one definition does not replace another.
                Fact::Define(table) if table.origin == Origin::Defined => table.script = Some(analysis.script.inner(index)),
                Fact::Doubt(_, doubt) if doubt.gap.code.hides_logic() => doubt.reads.extend(reads.iter().cloned()),
                Fact::Sites(sites) => sites.retain(|site| !matches!(&site.table, crate::catalog::TableRef::Assumed(address) if prepared.dialect.is_system(&address.name))),
                _ => {}
            }
        }
        for flow in output.write.flows_mut() {
            flow.hop.class = flow.hop.class.min(class);
        }
        let faults = output
            .doubts
            .iter()
            .filter(|doubt| doubt.gap.code.hides_logic() || doubt.gap.code == GapCode::Unresolved);
        facts.extend(faults.map(|doubt| Fact::Doubt(None, doubt.clone())));
        Bound { output, facts: facts.into() }
    }

    fn argument(&self, query: &Query, parameter: &Parameter) -> Value {
        let mut origins = Origins::default();
        let key = match parameter {
            Parameter::Position(index) => positional(*index),
            Parameter::Name(name) => Sym::new(name),
            Parameter::Holes(numbers) => {
                let holes = numbers.iter().filter_map(|&number| query.text.get(number));
                for flow in holes.flat_map(Piece::flows) {
                    self.origins(flow, query.at, &mut origins);
                }
                return value_of(origins);
            }
        };
        for flow in &query.arguments {
            let (mut from, mut way) = (flow.from.clone(), flow.way);
            let to = match flow.to.split_first() {
                Some((name, rest)) if bare(name) == &*key => rest,
                // An argument at an unknown position may be this parameter.
                Some((name, rest))
                    if &**name == "?"
                        && position(key).is_some()
                        && !query.arguments.iter().any(|other| other.to.first() == Some(&key)) =>
                {
                    way.class = way.class.min(Class::Inferred);
                    rest
                }
                None if flow.except.contains(&key) => continue,
                None if way.whole && (from.path.is_empty() || position(key).is_none()) => {
                    from.path.push(key);
                    &[]
                }
                None => {
                    way.class = way.class.min(Class::Inferred);
                    way.transform = Transform::Extract.after(way.transform);
                    &[]
                }
                Some(_) => continue,
            };
            let except = if flow.to.is_empty() { Vec::new() } else { flow.except.clone() };
            let flow = findings::Flow {
                from,
                to: to.to_vec(),
                way,
                except,
                rivals: flow.rivals.clone(),
                steps: flow.steps.clone(),
            };
            self.origins(&flow, query.at, &mut origins);
        }
        value_of(origins)
    }
}

fn value_of(Origins { mut flows, mut steering, doubts }: Origins) -> Value {
    for flow in flows.iter_mut() {
        flow.to = Some(Name::new(""));
    }
    flows.append(&mut steering);
    Value { flows, doubts, ..Value::default() }
}
