//! Names for result columns that the query leaves unnamed.

use sqlparser::ast::{
    Expr, Ident, SelectItem, SelectItemQualifiedWildcardKind as Starred, SetExpr, TrimWhereField,
};

use super::Binder;
use super::call::function_name;
use super::expr::implicit_name;
use super::relation::{FromItem, Scope, Slot};
use crate::catalog::Name;

impl Binder<'_> {
    /// The name that the database gives to a column that has none.
    pub fn default_column_name(&self, expr: &Expr, index: usize) -> Name {
        let derived = if self.dialect.names_results_after_functions {
            self.postgres_column_name(expr)
        } else {
            None
        };
        let pattern = self.dialect.unnamed.as_deref().unwrap_or("_col{}");
        derived
            .map_or_else(|| Name::new(pattern.replace("{}", &index.to_string())), |(name, _)| name)
    }

    /// In dialects that do so, prefixes the table's alias to the columns of a star over a join, and
    /// to an unaliased column whose name another table also has.
    pub fn prefix_join_columns(
        &mut self,
        item: &SelectItem,
        mut given: Vec<Slot>,
        scope: &Scope,
    ) -> Vec<Slot> {
        if !self.dialect.joins_prefix_names || scope.items.len() < 2 {
            return given;
        }
        let prefixed = |side: &[Name], slot: &mut Slot| {
            if let (Some(side), Slot::Column(column)) = (side.last(), &*slot) {
                *slot = column.renamed(Name::new(format!("{side}_{}", column.name))).into();
            }
        };
        let is_meant = |side: &FromItem, alias: &Ident| side.name.last() == Some(&self.name(alias));
        let sides: Vec<_> = match item {
            SelectItem::Wildcard(_) => scope.items.iter().collect(),
            SelectItem::QualifiedWildcard(Starred::ObjectName(name), _) => {
                let alias = name.0.last().and_then(|part| part.as_ident());
                scope
                    .items
                    .iter()
                    .filter(|side| alias.is_some_and(|alias| is_meant(side, alias)))
                    .collect()
            }
            SelectItem::UnnamedExpr(Expr::CompoundIdentifier(path))
                if let [alias, name] = &path[..] =>
            {
                let name = self.name(name);
                let has = |side: &&FromItem| {
                    side.slots.iter().any(|slot| slot.column().is_some_and(|one| one.name == name))
                };
                let is_shared =
                    scope.items.iter().filter(|side| !is_meant(side, alias)).any(|side| has(&side));
                if let Some(side) =
                    scope.items.iter().find(|side| is_shared && is_meant(side, alias))
                {
                    for slot in given.iter_mut() {
                        prefixed(&side.name, slot);
                    }
                }
                return given;
            }
            _ => return given,
        };
        let owners = sides.iter().flat_map(|side| side.slots.iter().map(|_| &side.name));
        for (side, slot) in owners.zip(&mut given) {
            prefixed(side, slot);
        }
        if given.extract_if(.., |slot| slot.column().is_none()).count() > 0 {
            let what = "a star over a join of streams whose columns are not listed";
            given.extend(self.opaque_relation(self.start, what).slots);
        }
        given
    }

    /// PostgreSQL's naming rule. The flag is false for a fallback name, which any better one
    /// replaces.
    fn postgres_column_name(&self, expr: &Expr) -> Option<(Name, bool)> {
        let firm = |word: &str| Some((Name::new(word), true));
        let or_else = |inner: Option<&Expr>, word: &str| {
            inner
                .and_then(|inner| self.postgres_column_name(inner))
                .filter(|found| found.1)
                .or(Some((Name::new(word), false)))
        };
        match expr {
            _ if let Some(ident) = implicit_name(expr) => Some((self.name(ident), true)),
            Expr::Function(call) => firm(function_name(&call.name).rsplit('.').next()?),
            Expr::Nested(inner) | Expr::CompoundFieldAccess { root: inner, .. } => {
                self.postgres_column_name(inner)
            }
            Expr::Cast { expr, data_type, .. } => {
                let name = self.data_type(data_type)?.name?;
                or_else(Some(expr), self.dialect.internal_type(&name))
            }
            Expr::TypedString(typed) => or_else(None, &typed.data_type.to_string().to_lowercase()),
            Expr::Case { else_result, .. } => or_else(else_result.as_deref(), "case"),
            Expr::Subquery(query) if let SetExpr::Select(select) = &*query.body => {
                match select.projection.first()? {
                    SelectItem::UnnamedExpr(inner) => self.postgres_column_name(inner),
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
