//! Binds one SELECT: its clauses in evaluation order, and its select list.

use sqlparser::ast::{
    ConnectByKind, Distinct, Expr, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind as Starred, SetExpr, TopQuantity, ValueTableMode,
};

use super::aliases::{aliases_first, gives_alias};
use super::expr::implicit_name;
use super::graph::{Derivation, GraphNode};
use super::outline::Label;
use super::relation::{Column, Grouping, OuterScope, Relation, RowDeps, Scope, Slot, columns};
use super::rows::grouping;
use super::value_info::Digest;
use super::{Binder, ResultUse, modifiers};
use crate::ledger::Transform::{self, Filter, Group, Sort};
use crate::ledger::outline::PartKind;
use crate::ledger::{Class, GapCode};
use crate::limits;
use crate::sql::dialect::AliasVisibility;
use crate::sql::rewrite::marker;
use crate::sql::tokens;

/// Whether the query gives one struct, as `select as struct` does.
pub fn selects_as_struct(query: &Query) -> bool {
    use ValueTableMode::{AsStruct, DistinctAsStruct};
    matches!(&*query.body, SetExpr::Select(select) if matches!(select.value_table_mode, Some(AsStruct | DistinctAsStruct)))
}

impl<'a> Binder<'a> {
    /// `query` is the one whose ORDER BY and LIMIT belong to this select.
    pub fn bind_select(
        &mut self,
        select: &'a Select,
        query: Option<&'a Query>,
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        let outer_aliases = std::mem::take(&mut self.inner_aliases);
        let known = self.gaps.len();
        let (mut sources, late_joins) = self.bind_from(&select.from, outer);
        if self.dialect.aliases.join != AliasVisibility::Never {
            self.reclassify_alias_gaps(known, &select.projection);
        }
        for view in &select.lateral_views {
            self.bind_lateral_view(view, &mut sources, outer);
        }
        let scope = Scope {
            windows: &select.named_window,
            grouping: grouping(&select.group_by),
            ..Scope::new(&sources, outer)
        };
        let (at, windows) =
            (tokens::offset(select.select_token.0.span).unwrap_or(self.start), self.windows.0);
        let outer_makers = std::mem::take(&mut self.row_makers);
        let mut slots = self.bind_select_list(&select.projection, &scope);
        let mut row_makers = std::mem::replace(&mut self.row_makers, outer_makers);
        let has_windows = self.windows.0 > windows;
        if select.projection.is_empty() && !self.dialect.empty_select_lists {
            // `from t` alone means `select * from t`.
            slots = self.pass_through_star(sources.slots.clone(), at);
        }
        if let Some(excluded) = &select.exclude {
            self.apply_exclude(&mut slots, excluded, &scope);
        }
        let visibility = &self.dialect.aliases;
        let mut row_deps = Vec::new();
        let clauses = [
            (late_joins, visibility.join, Transform::Join),
            (select.prewhere.iter().chain(&select.selection).collect(), visibility.filter, Filter),
            (
                select.connect_by.iter().flat_map(connect_by_conditions).collect(),
                AliasVisibility::Never,
                Transform::Join,
            ),
            (select.having.iter().collect(), visibility.having, Filter),
            (select.qualify.iter().collect(), AliasVisibility::Last, Filter),
        ];
        for (conditions, visibility, transform) in clauses {
            let scope = scope.with_aliases(&slots, visibility);
            row_deps.extend(
                conditions
                    .into_iter()
                    .flat_map(|condition| self.bind_condition(condition, &scope, transform)),
            );
        }
        self.bind_group_by(select, &slots, &scope, &mut row_deps);
        if self.dialect.extremes_pick_rows {
            row_makers.extend(self.extremes_that_pick(&slots, &row_deps));
        }
        let sorting = scope.with_aliases(&slots, visibility.order_expression);
        if let Some(Distinct::On(keys)) = &select.distinct {
            for key in keys {
                let part = self.bind_key(key, &slots, &sorting, AliasVisibility::First, Group);
                let text = format_args!("DISTINCT ON ({key})");
                row_deps.push(self.clause_of(&[part], "DISTINCT ON", &text));
            }
        }
        let spread = select
            .cluster_by
            .iter()
            .chain(&select.distribute_by)
            .chain(select.sort_by.iter().map(|key| &key.expr));
        row_deps.extend(
            spread.map(|key| self.bind_key(key, &slots, &sorting, AliasVisibility::First, Sort)),
        );
        let mut idle_order = Vec::new();
        if let Some(query) = query {
            let clauses = self.bind_order_and_limit(query, &slots, &scope);
            // A table keeps no order, so sorting it matters only if that picks its rows.
            let is_idle = self.result == ResultUse::Stored
                && self.depth == 1
                && query.order_by.is_some()
                && clauses.len() == 1
                && select.top.is_none()
                && !matches!(select.distinct, Some(Distinct::On(_)));
            if is_idle { idle_order = clauses } else { row_deps.extend(clauses) }
        }
        if matches!(select.distinct, Some(Distinct::Distinct)) {
            // The outermost select list already has direct flows from these columns.
            let mut keys = Vec::new();
            if self.depth > 1 {
                keys.extend(columns(&slots).map(|column| (&**column, None)));
            }
            let node = self.implicit_clause("DISTINCT", &keys, Group).node;
            let digest =
                slots.iter().map(|slot| slot.digest().text("key")).sum::<Digest>().text("DISTINCT");
            let label = Label::new(PartKind::List, "DISTINCT", &"DISTINCT").at(at);
            self.combine_parts(digest, label, slots.iter().map(Slot::digest));
            row_deps.push(RowDeps { node, digest });
        }
        if let Some(TopQuantity::Expr(count)) =
            select.top.as_ref().and_then(|top| top.quantity.as_ref())
        {
            let node = self.bind_step(count, &Scope::empty(outer), Derivation::of(Filter)).0;
            self.row_dependencies.push(node);
        }
        row_deps.extend(modifiers::of_select(select).map(|text| self.bind_option(&text, at)));
        if scope.grouping == Grouping::Sets {
            for slot in &mut slots {
                if let Slot::Column(column) = slot
                    && column.info.nullable == Some(false)
                {
                    std::rc::Rc::make_mut(column).info.nullable = None;
                }
            }
        }
        for rows in row_deps {
            sources.add_row_dependency(rows);
        }
        let mut rows = self.row_dependencies_of(&sources);
        for order in idle_order {
            rows.node = self.merge([rows.node, order.node], Derivation::COPY);
        }
        if has_windows {
            self.windows.1 = self.windows.1.plus(rows.digest);
        }
        rows.node = self.merge(row_makers.into_iter().chain([rows.node]), Derivation::COPY);
        self.last_input = sources;
        self.inner_aliases = outer_aliases;
        select.into.iter().flat_map(|into| &into.targets).for_each(|table| self.take_all(table));
        // The windows that nothing uses.
        for window in &select.named_window {
            self.take(&window.0);
        }
        Relation { slots, rows }
    }

    /// A select alias used in FROM is valid in this dialect, so its gap is unsupported rather than
    /// unresolved.
    fn reclassify_alias_gaps(&mut self, first: usize, items: &[SelectItem]) {
        for gap in self.gaps[first..].iter_mut().map(|pending_gap| &mut pending_gap.gap) {
            let is_it = |item| gap.field.as_ref().is_some_and(|name| gives_alias(item, name));
            if gap.code == GapCode::Unresolved && items.iter().any(is_it) {
                (gap.code, gap.field) = (GapCode::Unsupported, None);
                gap.message = "a select alias as an argument in FROM is not followed".into();
                gap.cause = gap.message.clone();
                gap.next = "compute it in a subquery".into();
            }
        }
    }

    pub fn bind_select_list(
        &mut self,
        items: &'a [SelectItem],
        scope: &Scope<'_, 'a>,
    ) -> Vec<Slot> {
        let mut slots = Vec::<Slot>::with_capacity(items.len());
        let mut unnamed = 0;
        let order =
            if self.dialect.aliases.later_items { aliases_first(items) } else { Some(Vec::new()) };
        // Aliases that name each other mostly mean the input's columns, but engines are not consistent.
        let doubt =
            order.is_none().then(|| self.unsupported(self.start, "aliases that name each other"));
        self.row_makers.extend(doubt);
        let visibility =
            if order.is_some() { self.dialect.aliases.select } else { AliasVisibility::Last };
        let order = order.unwrap_or_default();
        let mut places = Vec::new();
        for turn in 0..items.len() {
            let place = order.get(turn).copied().unwrap_or(turn);
            let item = &items[place];
            let scope = scope.with_aliases(&slots, visibility);
            let more = match item {
                _ if let Some(slots) = self.placeholder_columns(item, &scope) => slots,
                _ if let Some(slots) = self.expand_select_item(item, &scope) => slots,
                _ if let Some(slots) = self.generated_columns(item, &scope) => slots,
                SelectItem::UnnamedExpr(expr) => {
                    let index =
                        if self.dialect.counts_only_unnamed { unnamed } else { slots.len() };
                    unnamed += usize::from(implicit_name(expr).is_none());
                    vec![self.bind_output_column(expr, None, index, &scope).into()]
                }
                SelectItem::ExprWithAlias { expr, alias }
                    if alias.value == marker::STAR && alias.quote_style.is_none() =>
                {
                    let value = self.bind_step(expr, &scope, Derivation::COPY);
                    let members = self.struct_columns(value);
                    self.pass_through_star(members, self.offset_of(alias))
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    vec![self.bind_output_column(expr, Some(alias), 0, &scope).into()]
                }
                SelectItem::ExprWithAliases { expr, aliases } => aliases
                    .iter()
                    .map(|alias| self.bind_output_column(expr, Some(alias), 0, &scope).into())
                    .collect(),
                SelectItem::Wildcard(options) => {
                    self.bind_star(scope.slots.to_vec(), options, &scope)
                }
                SelectItem::QualifiedWildcard(starred, options) => {
                    let all = match starred {
                        Starred::ObjectName(name) => self.qualified_star_slots(name, &scope),
                        Starred::Expr(expr) => {
                            let value = self.bind_step(expr, &scope, Derivation::COPY);
                            self.struct_columns(value)
                        }
                    };
                    self.bind_star(all, options, &scope)
                }
            };
            slots.extend(self.prefix_join_columns(item, more, &scope));
            if slots.len() > limits::COLUMNS {
                self.fail_on_limit(format!("a query has more than {} columns", limits::COLUMNS));
                return Vec::new();
            }
            if !order.is_empty() {
                places.resize(slots.len(), place);
            }
        }
        for slot in slots.iter_mut().filter(|_| doubt.is_some()) {
            if let Slot::Column(column) = slot {
                let node = self.merge([column.node], Derivation::COPY.at_most(Class::Inferred));
                std::rc::Rc::make_mut(column).node = node;
            }
        }
        if order.is_sorted() {
            return slots;
        }
        let mut placed: Vec<_> = places.into_iter().zip(slots).collect();
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, slot)| slot).collect()
    }

    pub fn bind_output_column(
        &mut self,
        expr: &'a Expr,
        alias: Option<&sqlparser::ast::Ident>,
        index: usize,
        scope: &Scope<'_, 'a>,
    ) -> Column {
        let sites = self.sites.len();
        let (node, info) = self.bind_step(expr, scope, Derivation::COPY);
        let ident = alias.or_else(|| implicit_name(expr));
        let name =
            ident.map_or_else(|| self.default_column_name(expr, index), |ident| self.name(ident));
        self.name_part(&name);
        let is_plain = matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
        let site = self.sites.get(sites).filter(|(_, named, _)| is_plain && *named == name);
        let first_input = || match self.graph.node(node) {
            GraphNode::Step(_, inputs) => inputs.first()?.at,
            _ => None,
        };
        let at = ident.map(|ident| self.offset_of(ident)).or_else(first_input);
        Column { origin: site.map(|(read, ..)| *read), at, ..Column::new(name, node, info) }
    }
}

fn connect_by_conditions(clause: &ConnectByKind) -> &[Expr] {
    match clause {
        ConnectByKind::ConnectBy { relationships, .. } => relationships,
        ConnectByKind::StartWith { condition, .. } => std::slice::from_ref(condition),
    }
}
