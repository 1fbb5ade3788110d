//! Names for result columns that the query leaves unnamed.

use sqlparser::ast::{Expr, SelectItem, SetExpr, TrimWhereField};

use super::Binder;
use super::call::function_name;
use super::expr::own_name;
use crate::catalog::Name;

impl Binder<'_> {
    /// The name that the database gives to a column that has none.
    pub fn invented_name(&self, expr: &Expr, index: usize) -> Name {
        let derived =
            self.dialect.names_results_after_functions.then(|| self.derived_name(expr)).flatten();
        let pattern = self.dialect.unnamed.as_deref().unwrap_or("_col{}");
        derived
            .map_or_else(|| Name::new(pattern.replace("{}", &index.to_string())), |(name, _)| name)
    }

    /// PostgreSQL's rule. The flag is false for a name that gives way to any better one.
    fn derived_name(&self, expr: &Expr) -> Option<(Name, bool)> {
        let firm = |word: &str| Some((Name::new(word), true));
        let or_else = |inner: Option<&Expr>, word: &str| {
            inner
                .and_then(|inner| self.derived_name(inner))
                .filter(|found| found.1)
                .or(Some((Name::new(word), false)))
        };
        match expr {
            _ if let Some(ident) = own_name(expr) => Some((self.name(ident), true)),
            Expr::Function(call) => firm(function_name(&call.name).rsplit('.').next()?),
            Expr::Nested(inner) | Expr::CompoundFieldAccess { root: inner, .. } => {
                self.derived_name(inner)
            }
            Expr::Cast { expr, data_type, .. } => {
                let name = self.data_type(data_type)?.name?;
                or_else(Some(expr), self.dialect.internal_type(&name))
            }
            Expr::TypedString(typed) => or_else(None, &typed.data_type.to_string().to_lowercase()),
            Expr::Case { else_result, .. } => or_else(else_result.as_deref(), "case"),
            Expr::Subquery(query) if let SetExpr::Select(select) = &*query.body => {
                match select.projection.first()? {
                    SelectItem::UnnamedExpr(inner) => self.derived_name(inner),
                    SelectItem::ExprWithAlias { alias, .. } => Some((self.name(alias), true)),
                    _ => None,
                }
            }
            Expr::Exists { negated: false, .. } => firm("exists"),
            Expr::Array(_) => firm("array"),
            Expr::Tuple(_) => firm("row"),
            Expr::Extract { .. } => firm("extract"),
            Expr::Substring { shorthand, .. } => {
                firm(if *shorthand { "substr" } else { "substring" })
            }
            Expr::Trim { trim_where: Some(TrimWhereField::Leading), .. } => firm("ltrim"),
            Expr::Trim { trim_where: Some(TrimWhereField::Trailing), .. } => firm("rtrim"),
            Expr::Trim { .. } => firm("btrim"),
            Expr::Position { .. } => firm("position"),
            Expr::Overlay { .. } => firm("overlay"),
            Expr::Ceil { .. } => firm("ceil"),
            Expr::Floor { .. } => firm("floor"),
            Expr::AtTimeZone { .. } => firm("timezone"),
            Expr::Interval(_) => or_else(None, "interval"),
            _ => None,
        }
    }
}
