//! Table types, and the variables and parameters that have them.

use std::sync::Arc;

use super::parser::ProgramParser;
use super::run::{Environment, ProgramRun};
use super::{Argument, AssignTarget, Op};
use crate::catalog::{Fact, Name, Namespace, Origin, TableName, Type};
use crate::sql::routine::{Routine, RoutineKind};
use crate::sql::snippet::Snippet;
use crate::sql::statement::{Cursor, Element, table_variable};
use crate::sql::{Context, Statement, StatementKind, statement_facts};

impl ProgramParser {
    /// `type t as table (…)`, which is kept as a routine whose body creates such a table.
    pub fn table_type(&mut self, cursor: &mut Cursor) -> Option<()> {
        let mut rest = *cursor;
        let name = rest.eat("type").then_some(rest)?;
        let mut routine = self.empty_routine(&mut rest, RoutineKind::TableType)?;
        let start = rest.eat("as table").then_some(rest)?;
        rest.group()?;
        let mut inner = self.nested_parser();
        let create = table_variable(name, start.up_to(&rest))?;
        inner.ops.push(Op::Statement(Statement::new(name.up_to(&rest).range(), create)));
        routine.body = Some(Arc::new(inner.finish()));
        self.routines.push(routine);
        self.take_statement(cursor);
        Some(())
    }
}

impl ProgramRun {
    /// Creates a table variable. Returns false if the type is not known to be a table type.
    pub(super) fn declare_table(
        &mut self,
        env: Environment,
        name: &Name,
        data_type: &TableName,
        offset: usize,
    ) -> Option<bool> {
        let frame = self.frame();
        let known = env.routines.table_type(&frame.namespace, data_type);
        let Some((known, create)) =
            known.and_then(|known| Some((known.body.as_ref()?, creation(known)?)))
        else {
            return Some(false);
        };
        let mut facts =
            statement_facts(Context { code: known.source.code(), ..frame.context(env) }, create);
        env.is_ready()?;
        for fact in &mut facts {
            if let Fact::Define(table) = fact {
                table.address = frame.namespace.address(&name.clone().into());
            }
        }
        self.control_flow().variables.remove(name.text());
        self.emit_facts(env, facts, offset);
        Some(true)
    }

    /// The query for the rows of an argument that is a table variable.
    pub(super) fn table_argument(&self, env: Environment, argument: &Argument) -> Option<Snippet> {
        let Some(AssignTarget::Variable(path)) = &argument.target else { return None };
        let (frame, name) = (self.frame(), &path[0]);
        if !name.text().starts_with('@') || frame.control_flow.variables.get(name.text()).is_some()
        {
            return None;
        }
        let table = env.tables.catalog().find(&frame.namespace, &name.clone().into()).table;
        env.tables.definition(&table).filter(|table| table.origin == Origin::Temporary)?;
        Some(
            Snippet::at(argument.value.start).words("select * from").source(argument.value.range()),
        )
    }
}

fn creation(table_type: &Routine) -> Option<&Statement> {
    table_type.body.as_ref()?.statements().pop()
}

/// The row of a table type, as a struct.
pub fn row_type(env: Environment, namespace: &Namespace, name: &TableName) -> Option<Type> {
    let StatementKind::Create(create) = &creation(env.routines.table_type(namespace, name)?)?.kind
    else {
        return None;
    };
    let member = |element: &Element| {
        let Element::Column(def) = element else { return None };
        Some((def.column.name.clone(), def.column.data_type.clone().unwrap_or_default()))
    };
    Some(Type { name: None, members: Some(create.elements.iter().filter_map(member).collect()) })
}
