//! Binds template placeholders that stand in place of a column name.

use sqlparser::ast::{Expr, Ident, ObjectName, SelectItem};

use super::Binder;
use super::call::function_name;
use super::expr::implicit_name;
use super::graph::{Derivation, Input};
use super::relation::{OpenColumns, Scope, Slot, open_columns, remove_column};
use super::value_info::{Digest, ValueInfo};
use crate::catalog::UnlistedReason;
use crate::ledger::Class;
use crate::sql::placeholder::{contains_placeholder, unlisted_exceptions};

impl<'a> Binder<'a> {
    /// The open slots that `t.${…}` or a bare `${…}` may be among.
    fn open_slots(&mut self, idents: &[Ident], scope: &Scope<'_, 'a>) -> Vec<Slot> {
        let mut slots = match &idents[..idents.len() - 1] {
            [] => scope.slots.to_vec(),
            qualifier => self.qualified_star_slots(&ObjectName::from(qualifier.to_vec()), scope),
        };
        slots.retain(|slot| slot.open().is_some());
        for name in unlisted_exceptions(&idents[idents.len() - 1].value).iter().flatten() {
            remove_column(&mut slots, name);
        }
        slots
    }

    /// A placeholder as a value: each unlisted column, a column that another placeholder named, or
    /// else a value from outside.
    pub fn bind_placeholder(
        &mut self,
        idents: &[Ident],
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
        out: &mut Vec<Input>,
    ) -> ValueInfo {
        let last = &idents[idents.len() - 1];
        let at = self.offset_of(last);
        let is_unlisted = unlisted_exceptions(&last.value).is_some();
        if is_unlisted
            || scope.item(&[self.name(&idents[0])]).is_some()
            || !last.value.starts_with(['$', '{'])
        {
            for open in open_columns(&self.open_slots(idents, scope))
                .filter(|open| is_unlisted || open.origin.is_none())
            {
                let gap_node = self.unknown_shape_gap(open, at, "a template goes through");
                out.extend([open.node, gap_node].map(|node| {
                    Input::new(
                        node,
                        Derivation { whole: false, ..derivation }.at_most(Class::Inferred),
                    )
                    .at(at)
                }));
            }
        }
        ValueInfo::unknown(Digest::of(&last.value))
    }

    /// The slots of a select item whose name, or whose number of columns, a placeholder hides.
    pub fn placeholder_columns(
        &mut self,
        item: &'a SelectItem,
        scope: &Scope<'_, 'a>,
    ) -> Option<Vec<Slot>> {
        let (expr, alias) = match item {
            SelectItem::UnnamedExpr(Expr::Function(call))
                if !contains_placeholder(&function_name(&call.name)) =>
            {
                return None;
            }
            SelectItem::UnnamedExpr(expr @ Expr::Function(_)) => (expr, None),
            SelectItem::UnnamedExpr(expr) => (expr, Some(implicit_name(expr)?)),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias)),
            _ => return None,
        };
        if alias.is_some_and(|alias| !contains_placeholder(&alias.value)) {
            return None;
        }
        let mut inner = expr;
        while let Expr::Cast { expr, .. } | Expr::Nested(expr) = inner {
            inner = expr;
        }
        let idents = match inner {
            Expr::Identifier(ident) => std::slice::from_ref(ident),
            Expr::CompoundIdentifier(idents) => idents,
            _ => &[],
        };
        if let (Some(last), Some(alias)) = (idents.last(), alias)
            && last.value.eq_ignore_ascii_case(&alias.value)
            && unlisted_exceptions(&last.value).is_some()
        {
            let slots = self.open_slots(idents, scope);
            return Some(self.pass_through_star(slots, self.offset_of(last)));
        }
        // `a as prefix_${*}` maps names in a way that is not known, so it claims no source.
        let is_mapped =
            idents.last().is_some_and(|last| unlisted_exceptions(&last.value).is_some());
        let (node, info) = self.bind_step(
            expr,
            scope,
            Derivation { whole: false, ..Derivation::COPY }.at_most(if is_mapped {
                Class::Unknown
            } else {
                Class::Inferred
            }),
        );
        let why = UnlistedReason {
            cause: "a template names columns with values that are not known".into(),
            next: "pass --catalog, or give the values with --var".into(),
        };
        Some(vec![
            OpenColumns {
                at: alias.map(|alias| self.offset_of(alias)),
                ..OpenColumns::new(node, alias.map(|_| why.into()), info.digest)
            }
            .into(),
        ])
    }
}
