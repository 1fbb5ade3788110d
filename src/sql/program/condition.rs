//! Evaluates the conditions that need no database: whether a table or a column exists, and which
//! event fired a trigger.

use sqlparser::ast::{
    BinaryOperator as Op, Expr, InTarget, Query, Select, SelectItem, TableFactor, UnaryOperator,
};

use crate::catalog::{Catalog, Name, Namespace, TableName, TableRef};
use crate::sql::Variables;

/// The system's own views of tables and columns, each with whether it lists columns.
const CATALOG_VIEWS: &[(&str, bool)] = &[
    ("information_schema.columns", true),
    ("information_schema.tables", false),
    ("pg_tables", false),
    ("pg_catalog.pg_tables", false),
];
/// How deep a condition is followed.
const MAX_DEPTH: usize = 32;

pub enum Condition {
    Known(bool),
    Variable(String),
    Exists(TableName, Option<Name>),
    /// One of a trigger's own variables is among these strings.
    InList(String, Vec<String>),
    Not(Box<Condition>),
    And(Box<[Condition; 2]>),
    Unknown,
}

pub fn three_valued_and(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

impl Condition {
    pub fn of(expr: &Expr) -> Self {
        Self::with_depth(expr, MAX_DEPTH)
    }

    pub fn negated(self) -> Self {
        Self::Not(self.into())
    }

    fn with_depth(expr: &Expr, depth: usize) -> Self {
        let inner =
            |expr| if depth == 0 { Self::Unknown } else { Self::with_depth(expr, depth - 1) };
        match expr {
            Expr::Nested(expr) => inner(expr),
            Expr::Identifier(name) => Self::Variable(name.value.to_ascii_lowercase()),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => inner(expr).negated(),
            Expr::BinaryOp { left, op: Op::And, right } => {
                Self::And([inner(left), inner(right)].into())
            }
            Expr::BinaryOp { left, op: Op::Or, right } => {
                Self::And([inner(left).negated(), inner(right).negated()].into()).negated()
            }
            Expr::BinaryOp { left, op: Op::Eq, right } => {
                Self::in_list(left, std::slice::from_ref(right))
            }
            Expr::BinaryOp { left, op: Op::NotEq, right } => {
                Self::in_list(left, std::slice::from_ref(right)).negated()
            }
            Expr::In { expr, target: InTarget::List(list), negated: false, .. } => {
                Self::in_list(expr, list)
            }
            Expr::Exists { subquery, negated } => {
                let found = subquery
                    .body
                    .as_select()
                    .and_then(Self::from_catalog_query)
                    .unwrap_or(Self::Unknown);
                if *negated { found.negated() } else { found }
            }
            Expr::Subquery(query) => Self::of_value(query),
            _ => Self::Unknown,
        }
    }

    fn in_list(name: &Expr, list: &[Expr]) -> Self {
        let text = |item: &Expr| {
            if let Expr::Value(value) = item { value.value.clone().into_string() } else { None }
        };
        match (name, list.iter().map(text).collect()) {
            (Expr::Identifier(name), Some(texts))
                if name.value.to_ascii_lowercase().starts_with("tg_") =>
            {
                Self::InList(name.value.clone(), texts)
            }
            _ => Self::Unknown,
        }
    }

    /// The truth of a query's one value: `select count(*) > 0 from …`, or `select exists (…)`.
    pub fn of_value(query: &Query) -> Self {
        let Some(select) = query.body.as_select() else { return Self::Unknown };
        let [SelectItem::UnnamedExpr(value)] = &select.projection[..] else { return Self::Unknown };
        match value {
            _ if select.from.is_empty() => Self::of(value),
            Expr::BinaryOp { left, op, right }
                if matches!(**left, Expr::Function(_))
                    && left.to_string().eq_ignore_ascii_case("count(*)")
                    && matches!(**right, Expr::Value(_))
                    && right.to_string() == "0" =>
            {
                match (op, Self::from_catalog_query(select)) {
                    (Op::NotEq | Op::Gt, Some(found)) => found,
                    (Op::Eq, Some(found)) => found.negated(),
                    _ => Self::Unknown,
                }
            }
            _ => Self::Unknown,
        }
    }

    fn from_catalog_query(select: &Select) -> Option<Self> {
        let [from] = &select.from[..] else { return None };
        let TableFactor::Table { name, .. } = &from.relation else { return None };
        let (_, of_columns) = CATALOG_VIEWS.iter().find(|(known, _)| {
            name.to_string().eq_ignore_ascii_case(known) && from.joins.is_empty()
        })?;
        let mut schema = None;
        let mut table = None;
        let mut column = None;
        let mut asks_more = false;
        let mut terms = vec![select.selection.as_ref()?];
        while let Some(term) = terms.pop() {
            match term {
                Expr::BinaryOp { left, op: Op::And, right } => terms.extend([&**left, right]),
                Expr::BinaryOp { left, op: Op::Eq, right }
                    if let Expr::Identifier(key) = &**left =>
                {
                    let text = if let Expr::Value(value) = &**right {
                        value.value.clone().into_string().map(Name::exact)
                    } else {
                        None
                    };
                    match key.value.to_ascii_lowercase().as_str() {
                        "table_schema" | "schemaname" => schema = text,
                        "table_name" | "tablename" => table = text,
                        "column_name" => column = Some(text?),
                        _ => asks_more = true,
                    }
                }
                _ => asks_more = true,
            }
        }
        let exists = Self::Exists(
            TableName::qualified(schema.as_slice(), table?),
            column.filter(|_| *of_columns),
        );
        Some(if asks_more { Self::And([exists, Self::Unknown].into()) } else { exists })
    }

    /// `schema` is given only in migrations, where the catalog shows what exists at each point.
    pub fn evaluate(
        &self,
        variables: &Variables,
        schema: Option<(&Catalog, &Namespace)>,
    ) -> Option<bool> {
        let inner = |test: &Self| test.evaluate(variables, schema);
        match self {
            Self::Known(truth) => Some(*truth),
            Self::Variable(name) => variables.get(name)?.truth,
            Self::InList(name, wanted) => {
                let mut answers = variables
                    .get(name)?
                    .strings
                    .all()
                    .iter()
                    .map(|text| wanted.contains(&text.sql));
                answers.next().filter(|&first| answers.all(|other| other == first))
            }
            Self::Not(test) => inner(test).map(|truth| !truth),
            Self::And(pair) => three_valued_and(inner(&pair[0]), inner(&pair[1])),
            Self::Exists(table, column) if let Some((catalog, namespace)) = schema => {
                match catalog.find(namespace, table).table {
                    TableRef::Known(id) if catalog[id].script == Some(namespace.script) => {
                        let is_listed = column.as_ref().is_none_or(|name| {
                            catalog[id].listed_columns().any(|own| own.name.eq_ignore_case(name))
                        });
                        (is_listed || catalog[id].unlisted.is_none()).then_some(is_listed)
                    }
                    // A history starts from an empty database, whatever a dump beside it holds.
                    TableRef::Known(id) if catalog[id].script.is_none() => None,
                    _ => Some(false),
                }
            }
            Self::Exists(..) | Self::Unknown => None,
        }
    }
}
