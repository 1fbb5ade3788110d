//! Binds the SQL that code runs, with the lineage of its parameters.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::origin::Origins;
use super::{CodeAnalysis, CodeBinder};
use crate::catalog::{
    Catalog, Change, Fact, Lookup, LookupResult, Name, Namespace, Origin, TableName, ValueLineage,
};
use crate::catalog::{Claim, ClaimKind, QueryLogic, Write};
use crate::flow::findings::{self, Query, SqlPart, parse_position, positional_name};
use crate::flow::{Span, Sym};
use crate::ledger::outline::Root;
use crate::ledger::{Class, Gap, GapCode, Position, Text, Transform};
use crate::readers::shared::statement::claims;
use crate::sql::embedded::{self, Parameter};
use crate::sql::{
    self, Code, Context, Dialect, Locator, Output, Routines, Statement, StatementKind, Variable,
    Variables,
};

/// A query's text, ready to be bound.
pub struct PreparedQuery {
    sql: String,
    dialect: &'static Dialect,
    parameters: Vec<(usize, Parameter)>,
    /// The offset of each part in `sql`, and its span in the code.
    parts: Vec<(usize, Span)>,
    has_placeholders: bool,
}

#[derive(Default)]
pub struct BoundQuery {
    pub output: Output,
    pub facts: std::cell::RefCell<Vec<Fact>>,
}

struct QueryLocator<'a>(&'a CodeAnalysis, &'a PreparedQuery, &'a Query);

impl Locator for QueryLocator<'_> {
    fn position(&self, offset: usize) -> Position {
        let Self(analysis, prepared, query) = self;
        let part = prepared
            .parts
            .partition_point(|(start, _)| *start <= offset)
            .checked_sub(1)
            .map(|index| prepared.parts[index]);
        analysis.position(match part.filter(|(_, at)| at.is_in_source()) {
            Some((start, at)) => {
                Span { start: (at.start + (offset - start) as u32).min(at.end.max(at.start)), ..at }
            }
            None => query.at,
        })
    }
}

impl PreparedQuery {
    pub fn text(query: &Query) -> (String, Vec<(usize, Span)>) {
        let (mut sql, mut parts) = (String::new(), Vec::new());
        for (number, piece) in query.text.iter().enumerate() {
            let (text, at) = match piece {
                SqlPart::Literal(text, at) => (text.to_string(), *at),
                SqlPart::Placeholder(_) => (embedded::dynamic_placeholder(number), Span::NOWHERE),
            };
            parts.push((sql.len(), at));
            sql += &text;
        }
        (sql, parts)
    }

    pub fn new(query: &Query, dialect: &'static Dialect) -> Self {
        let (sql, parts) = Self::text(query);
        let is_named = |name: &str| {
            query
                .arguments
                .iter()
                .any(|flow| flow.to.first().is_some_and(|own| strip_sigil(own) == name))
        };
        let (sql, parameters) = embedded::prepare(&sql, dialect, is_named);
        Self {
            sql,
            dialect,
            parameters,
            parts,
            has_placeholders: query
                .text
                .iter()
                .any(|piece| matches!(piece, SqlPart::Placeholder(_))),
        }
    }
}

fn strip_sigil(name: &str) -> &str {
    name.trim_start_matches([':', '@', '$'])
}

impl CodeAnalysis {
    fn with_statements<T>(
        &self,
        index: usize,
        work: impl FnOnce(Code, Namespace, Vec<Statement>) -> T,
    ) -> T {
        let (query, prepared) = (&self.findings.queries[index], &self.prepared[index]);
        let code = Code {
            sql: &prepared.sql,
            dialect: prepared.dialect,
            locator: &QueryLocator(self, prepared, query),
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
            all.filter(|claim| claim.kind != ClaimKind::Drops).collect()
        })
    }
}

/// The catalog, plus the data frames that code has registered as views.
struct WithViews<'a>(&'a CodeBinder<'a>, &'a [(Sym, usize)]);

impl Lookup for WithViews<'_> {
    fn catalog(&self) -> &Catalog {
        self.0.tables.catalog()
    }

    fn find(&self, namespace: &Namespace, name: &TableName) -> LookupResult {
        match self.1.iter().find(|(view, _)| {
            name.qualifiers().len() < 2 && view.eq_ignore_ascii_case(name.last().text())
        }) {
            Some(&(_, place)) => LookupResult {
                table: self.0.table(place).0,
                class: Class::Verified,
                ambiguous: Vec::new(),
            },
            None => self.0.tables.find(namespace, name),
        }
    }

    fn is_waiting(&self) -> bool {
        self.0.tables.is_waiting()
    }
}

impl CodeBinder<'_> {
    pub(super) fn bound_query(&self, index: usize) -> Rc<BoundQuery> {
        if let Some(known) = self.results.borrow().get(&index) {
            return known.clone();
        }
        let bound = Rc::new(self.bind(index));
        self.results.borrow_mut().insert(index, bound.clone());
        bound
    }

    /// The facts that a query produces, other than its result.
    pub fn query_facts(&self, index: usize) -> Vec<Fact> {
        self.bound_query(index).facts.take()
    }

    fn bind(&self, index: usize) -> BoundQuery {
        let (analysis, query) = (self.analysis, &self.analysis.findings.queries[index]);
        let prepared = &analysis.prepared[index];
        let (mut variables, mut reads) = (Variables::default(), Vec::new());
        for (offset, parameter) in &prepared.parameters {
            let value = self.parameter_value(query, parameter);
            reads.extend(value.flows.iter().map(|flow| flow.table.clone()));
            variables.set(&embedded::parameter_name(*offset), Variable::of(value));
        }
        let at = analysis.position(query.at);
        let dynamic = prepared.has_placeholders.then(|| {
            let message = "part of this SQL is only known at run time";
            Gap::new(
                GapCode::Dynamic,
                at.clone(),
                message,
                "write the statement out, and pass values as parameters",
            )
            .with_cause("SQL is built at run time")
        });
        let class = query
            .class
            .min(analysis.packages[query.package].class)
            .min(if prepared.has_placeholders { Class::Inferred } else { Class::Verified });
        let (mut output, mut facts) = (Output::default(), Vec::new());
        analysis.with_statements(index, |code, namespace, statements| {
            let (tables, routines) = (&WithViews(self, &query.views), &Routines::default());
            let cx =
                Context { code, namespace: &namespace, tables, routines, variables: &variables };
            for statement in statements
                .iter()
                .filter(|statement| !matches!(statement.kind, StatementKind::Drop { .. }))
            {
                let (given, mut new_facts) = embedded::run(cx, statement, dynamic.as_ref());
                let is_unread =
                    matches!(statement.kind, StatementKind::NoOp | StatementKind::Program(_))
                        && code.sql[statement.range.clone()].contains('?');
                if is_unread && !reads.is_empty() {
                    let message =
                        "fieldtrace does not follow what this statement does with its parameters";
                    new_facts.push(Fact::Gap(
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
                facts.push(Fact::NextStatement);
                facts.append(&mut new_facts);
            }
        });
        let by = query.job.map(|by| Text::from(by.text()));
        facts.retain(|fact| match fact {
            Fact::Unread(..) => false,
            Fact::Change(table, change, _) => {
                *table == crate::catalog::TableRef::New
                    || matches!(change, Change::AddColumn(..) | Change::AddKey(_))
            }
            _ => true,
        });
        for fact in &mut facts {
            fact.cap_class(class);
            fact.set_context(None, by.as_ref());
            match fact {
                // Code may run in any order, so one definition does not replace another.
                Fact::Define(table) if table.origin == Origin::Defined => table.script = Some(analysis.script.child(index)),
                Fact::Removes(_, removal) => self.add_runs(removal, findings::Source::Query(index), None),
                Fact::Gap(_, pending) if pending.gap.code.hides_logic() => pending.reads.extend(reads.iter().cloned()),
                Fact::Sites(sites) => sites.retain(|site| !matches!(&site.table, crate::catalog::TableRef::Assumed(address) if prepared.dialect.is_system(&address.name))),
                _ => {}
            }
        }
        for flow in output.write.flows_mut() {
            flow.hop.class = flow.hop.class.min(class);
        }
        attach_logic(&mut output.write);
        if class < Class::Verified {
            for pending in &mut output.gaps {
                pending.gap.mark_uncertain();
            }
        }
        let faults = (output.gaps.iter())
            .filter(|pending| pending.gap.code.hides_logic() || pending.gap.is_mistake());
        facts.extend(faults.map(|pending| Fact::Gap(None, pending.clone())));
        BoundQuery { output, facts: facts.into() }
    }

    fn parameter_value(&self, query: &Query, parameter: &Parameter) -> ValueLineage {
        let mut origins = Origins::default();
        let key = match parameter {
            Parameter::Position(index) => positional_name(*index),
            Parameter::Name(name) => Sym::new(name),
            Parameter::Placeholders(numbers) => {
                let holes = numbers.iter().filter_map(|&number| query.text.get(number));
                for flow in holes.flat_map(SqlPart::flows) {
                    self.collect_origins(flow, query.at, &mut origins);
                }
                return value_of(origins);
            }
        };
        for flow in &query.arguments {
            let (mut from, mut way) = (flow.from.clone(), flow.kind);
            let to = match flow.to.split_first() {
                Some((name, rest)) if strip_sigil(name) == &*key => rest,
                // An argument at an unknown position may be this parameter.
                Some((name, rest))
                    if &**name == "?"
                        && parse_position(key).is_some()
                        && !query.arguments.iter().any(|other| other.to.first() == Some(&key)) =>
                {
                    way.class = way.class.min(Class::Inferred);
                    rest
                }
                None if flow.except.contains(&key) => continue,
                None if way.keeps_members
                    && (from.path.is_empty() || parse_position(key).is_none()) =>
                {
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
                kind: way,
                except,
                candidate_sources: flow.candidate_sources.clone(),
                steps: flow.steps.clone(),
            };
            self.collect_origins(&flow, query.at, &mut origins);
        }
        value_of(origins)
    }
}

/// Lets each flow of a query's result carry the logic behind it to wherever the code takes it.
fn attach_logic(result: &mut Write) {
    let with_root = |name: Option<&Name>, digest: u64| {
        (digest, Root::of(result.outline.as_ref(), name.map(Name::text), digest))
    };
    let Some(&(None, rows)) = result.logic.last() else { return };
    let mut by_column = FxHashMap::default();
    for (name, digest) in &result.logic {
        let column = name.as_ref().map(|name| with_root(Some(name), *digest));
        by_column
            .insert(name.clone(), Arc::new(QueryLogic { column, rows: with_root(None, rows) }));
    }
    for flow in result.flows_mut() {
        flow.hop.query = by_column.get(&flow.to).cloned();
    }
}

fn value_of(Origins { mut flows, mut row_dependencies, gaps }: Origins) -> ValueLineage {
    for flow in flows.iter_mut() {
        flow.to = Some(Name::new(""));
    }
    flows.append(&mut row_dependencies);
    ValueLineage { flows, gaps, ..ValueLineage::default() }
}
