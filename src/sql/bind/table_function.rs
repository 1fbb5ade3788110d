//! Table functions in FROM, such as UNNEST, FLATTEN and JSON_TABLE.

use sqlparser::ast::{
    Expr, FunctionArg, Ident, JsonTableColumn, LateralView, ObjectName, OpenJsonTableColumn,
    TableAlias, TableAliasColumnDef, TableFactor, Value,
};

use super::Binder;
use super::call::{argument_expr, arguments, function_name};
use super::expr::string_literal;
use super::from::BoundFactor;
use super::graph::{Derivation, GraphNode, Input, NodeId, Projection};
use super::nested::element_of;
use super::relation::{
    Column, FromClause, OpenColumns, OuterScope, Relation, RowDeps, Scope, Slot,
};
use super::value_info::{self, Digest, ValueInfo};
use crate::catalog::{Name, UnlistedReason};
use crate::ledger::{Class, GapCode, Transform};
use crate::sql::placeholder::contains_placeholder;

/// A call in FROM.
pub struct TableCall<'a, 'b> {
    pub name: String,
    pub at: u32,
    pub arguments: Vec<&'a Expr>,
    /// The original name and arguments, for a function that the repository may define.
    syntax: Option<(&'a ObjectName, &'a [FunctionArg])>,
    pub alias: Option<&'b TableAlias>,
    ordinality: bool,
}

impl<'a> Binder<'a> {
    pub fn bind_table_function(
        &mut self,
        factor: &'a TableFactor,
        scope: &Scope<'_, 'a>,
    ) -> (BoundFactor, &'a Option<TableAlias>) {
        match factor {
            TableFactor::Table { name, args: Some(args), alias, with_ordinality, .. } => (
                self.bind_table_call(
                    self.table_call(name, &args.args, alias.as_ref(), *with_ordinality),
                    scope,
                ),
                alias,
            ),
            TableFactor::Function { name, args, alias, with_ordinality, .. } => (
                self.bind_table_call(
                    self.table_call(name, args, alias.as_ref(), *with_ordinality),
                    scope,
                ),
                alias,
            ),
            TableFactor::TableFunction { expr: Expr::Function(call), alias } => (
                self.bind_table_call(
                    self.table_call(&call.name, arguments(call), alias.as_ref(), false),
                    scope,
                ),
                alias,
            ),
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset,
                with_offset_alias,
                with_ordinality,
            } => {
                let arguments = array_exprs.iter().collect();
                let call = TableCall {
                    name: "unnest".into(),
                    syntax: None,
                    at: self.start,
                    arguments,
                    alias: alias.as_ref(),
                    ordinality: *with_ordinality,
                };
                let mut factor = self.bind_table_call(call, scope);
                if *with_offset {
                    let name = with_offset_alias
                        .as_ref()
                        .map_or_else(|| Name::new("offset"), |alias| self.name(alias));
                    factor.relation.slots.push(self.ordinality_column(name));
                }
                (factor, alias)
            }
            TableFactor::JsonTable { json_expr, json_path, columns, alias, .. } => {
                let mut names = Vec::new();
                json_columns(columns, literal_json_path(&json_path.value), &mut names);
                (self.document_columns(vec![json_expr], names, scope), alias)
            }
            TableFactor::OpenJsonTable { json_expr, columns, alias, .. } if columns.is_empty() => {
                let call = TableCall {
                    name: "openjson".into(),
                    syntax: None,
                    at: self.start,
                    arguments: vec![json_expr],
                    alias: alias.as_ref(),
                    ordinality: false,
                };
                (self.bind_table_call(call, scope), alias)
            }
            TableFactor::OpenJsonTable { json_expr, json_path, columns, alias } => {
                let rows = json_path
                    .as_ref()
                    .map_or(Some(Vec::new()), |path| literal_json_path(&path.value));
                let column = |column: &'a OpenJsonTableColumn| {
                    let own = column.path.as_deref().map_or_else(
                        || Some(vec![Name::new(column.name.value.as_str())]),
                        super::nested::json_path,
                    );
                    (&column.name, concat_paths(&rows, own))
                };
                (
                    self.document_columns(
                        vec![json_expr],
                        columns.iter().map(column).collect(),
                        scope,
                    ),
                    alias,
                )
            }
            TableFactor::XmlTable { passing, columns, alias, .. } => {
                let documents = passing.arguments.iter().map(|argument| &argument.expr).collect();
                (
                    self.document_columns(
                        documents,
                        columns.iter().map(|column| (&column.name, None)).collect(),
                        scope,
                    ),
                    alias,
                )
            }
            // Oracle's `table(collection)`, or Snowflake's table by a name in a variable.
            TableFactor::TableFunction { alias, .. } if self.dialect.lexis.stages => {
                (self.dynamic_table().into(), alias)
            }
            TableFactor::TableFunction { expr, alias } => {
                let array = self.bind_step(expr, scope, Derivation::COPY);
                (self.unnest_array(array, None), alias)
            }
            TableFactor::SemanticView { alias, .. } => {
                (self.opaque_relation(self.start, "this kind of FROM item").into(), alias)
            }
            _ => (self.opaque_relation(self.start, "this kind of FROM item").into(), &None),
        }
    }

    /// Hive's `lateral view explode(a) t as x, y`.
    pub fn bind_lateral_view(
        &mut self,
        view: &'a LateralView,
        sources: &mut FromClause,
        outer: OuterScope<'_, 'a>,
    ) {
        let name = view.lateral_view_name.0.last().and_then(|part| part.as_ident()).cloned();
        let column = |name: &Ident| TableAliasColumnDef { name: name.clone(), data_type: None };
        let columns = view.lateral_col_alias.iter().map(column).collect();
        let alias = name.map(|name| TableAlias { explicit: true, name, columns, at: None });
        let factor = match &view.lateral_view {
            Expr::Function(call) => self.bind_table_call(
                self.table_call(&call.name, arguments(call), alias.as_ref(), false),
                &Scope::new(sources, outer),
            ),
            _ => self.opaque_relation(self.start, "this kind of LATERAL VIEW").into(),
        };
        self.add_from_item(factor, alias.as_ref(), sources);
    }

    pub fn table_call<'b>(
        &self,
        name: &'a ObjectName,
        arguments: &'a [FunctionArg],
        alias: Option<&'b TableAlias>,
        ordinality: bool,
    ) -> TableCall<'a, 'b> {
        let written = Some((name, arguments));
        for argument in arguments {
            if let FunctionArg::Named { name, .. }
            | FunctionArg::ExprNamed { name: Expr::Identifier(name), .. } = argument
            {
                self.take(name);
            }
        }
        let arguments = arguments.iter().filter_map(argument_expr).collect();
        TableCall {
            syntax: written,
            name: function_name(name),
            at: self.name_offset(name),
            arguments,
            alias,
            ordinality,
        }
    }

    fn ordinality_column(&self, name: Name) -> Slot {
        let info =
            ValueInfo::unknown(Digest::of("ordinality")).typed(self.dialect.result_type("bigint"));
        Column::new(name, NodeId::CONSTANT, info.nullable(Some(false))).into()
    }

    pub fn bind_table_call(
        &mut self,
        call: TableCall<'a, '_>,
        scope: &Scope<'_, 'a>,
    ) -> BoundFactor {
        let bare = call.name.rsplit('.').next().unwrap_or_default();
        let listed = call.alias.map_or(&[][..], |alias| &alias.columns);
        let own = call
            .alias
            .filter(|_| !self.dialect.keeps_function_column_name)
            .map(|alias| self.name(&alias.name));
        let unnests = call.name == "unnest";
        let scalar = self.dialect.function(&call.name);
        let table = self.dialect.table_functions.get(call.name.trim_start_matches("pg_catalog."));
        if let Some((name, arguments)) = call.syntax {
            let callees = self.callees(name, arguments.len(), scalar.is_some() || table.is_some());
            if let Some(invoked) = self.inline_call(&callees, arguments, scope) {
                let node = self.graph.add(GraphNode::Star(invoked.node, call.at));
                let is_row =
                    invoked.info.data_type.as_ref().is_none_or(|known| known.members.is_some());
                let mut slots = if is_row {
                    self.struct_columns_with_transform((node, invoked.info), Transform::Copy)
                } else {
                    vec![
                        Column::new(own.unwrap_or_else(|| Name::new(bare)), node, invoked.info)
                            .into(),
                    ]
                };
                if call.ordinality {
                    slots.push(self.ordinality_column(Name::new("ordinality")));
                }
                return BoundFactor {
                    name: vec![Name::new(bare)],
                    relation: Relation { slots, rows: invoked.rows },
                    value: None,
                };
            }
        }
        let first = call.arguments.first().map(|first| {
            if let Expr::Array(list) = first { list.elem.first().unwrap_or(first) } else { first }
        });
        if self.dialect.words.file_readers.has(&call.name)
            && let Some(path) = first.and_then(string_literal)
        {
            call.arguments.iter().for_each(|option| self.take_all(option));
            return self.bind_file(path, call.at);
        }
        if let Some(relation) = table.and_then(|table| self.bind_special_table(&call, table, scope))
        {
            return BoundFactor { name: vec![Name::new(bare)], relation, value: None };
        }
        if let Some(path) = call.syntax.and_then(|(name, _)| self.file_path(name)) {
            return self.bind_file(&path, call.at);
        }
        if self.dialect.words.table_wrappers.has(&call.name)
            && let Some(factor) = self.bind_table_wrapper(&call, scope)
        {
            return factor;
        }
        // The elements of an array have its members.
        let keeps_members = table.is_some_and(|table| table.elements.is_some() || table.by_key);
        let derivation = match (scalar, table) {
            _ if unnests || keeps_members => Derivation::COPY.through_whole(Transform::Extract),
            (_, Some(_)) => Derivation::of(Transform::Extract),
            (Some(function), None) => Derivation::of(function.transform),
            (None, None) => Derivation::of(Transform::Compute).at_most(Class::Inferred),
        };
        // `doc.nodes('/a')` gives parts of `doc`.
        if let Some((name, _)) = call.syntax
            && let [holder @ .., _] = &name.0[..]
            && !holder.is_empty()
            && self.dialect.words.methods.has(bare)
        {
            let idents: Vec<_> =
                holder.iter().filter_map(|part| part.as_ident().cloned()).collect();
            let mut inputs = Vec::new();
            let info = self.bind_reference(
                &idents,
                scope,
                Derivation::of(Transform::Extract),
                &mut inputs,
            );
            let node = self.graph.add_step(super::graph::StepLabel::None, inputs);
            return Relation::of(vec![
                Column::new(Name::new(bare), node, ValueInfo::unknown(info.digest)).into(),
            ])
            .into();
        }
        let known_sites = self.sites.len();
        let values: Vec<_> = call
            .arguments
            .iter()
            .map(|argument| self.bind_step(argument, scope, derivation))
            .collect();
        if let ([array], true, []) =
            (&values[..], unnests && self.dialect.unnest_spreads_structs, listed)
        {
            return self.unnest_array(array.clone(), own);
        }
        let (nodes, all): (Vec<_>, Vec<_>) = values.iter().cloned().unzip();
        let digest = value_info::combined_digest(&call.name, &all);
        let element = self.merge(nodes.iter().copied(), Derivation::COPY);
        let mut node = self.merge(nodes, Derivation { whole: false, ..Derivation::COPY });
        let mut rows = self.rows_of_elements(node, digest);
        // Nothing says which of several inputs goes to which of several columns.
        if listed.len() > 1 + usize::from(call.ordinality)
            && self.sites[known_sites..].windows(2).any(|pair| pair[0].1 != pair[1].1)
        {
            node = self.merge([node], Derivation::COPY.at_most(Class::Inferred));
        }
        if listed.len() > 1 + usize::from(call.ordinality) {
            node = self
                .graph
                .merge(vec![Input::new(node, Derivation::COPY).projection(Projection::GetPart)]);
        }
        // The reader that wrote a placeholder has already reported its gap.
        if scalar.is_none()
            && table.is_none_or(|table| table.remote.is_some())
            && !contains_placeholder(&call.name)
        {
            let gap = self.unknown_function_gap(&call);
            [node, rows.node] =
                [node, rows.node].map(|own| self.merge([own, gap], Derivation::COPY));
        }
        let column = |name: Name, node| {
            Column::new(name.clone(), node, ValueInfo::unknown(digest.name(&name)))
        };
        let named = listed.len().saturating_sub(usize::from(call.ordinality));
        let mut value = None;
        let mut slots: Vec<Slot> = match table
            .and_then(|table| Some((table, table.columns.as_ref()?)))
        {
            Some((table, names)) if names.split_whitespace().count() >= named => {
                let is_made = |name| table.made.split_whitespace().any(|made| made == name);
                let columns = names.split_whitespace().map(|name| {
                    let is_element = table.elements.as_deref() == Some(name);
                    column(
                        Name::new(name),
                        if is_made(name) {
                            NodeId::CONSTANT
                        } else if is_element {
                            element
                        } else {
                            node
                        },
                    )
                });
                let columns: Vec<_> = columns.collect();
                value = columns.first().filter(|_| table.takes_alias).cloned();
                columns.into_iter().map(Slot::from).collect()
            }
            _ if unnests
                && named > values.len()
                && let Some(members) = self.spread_members(&values, named) =>
            {
                members
            }
            _ if unnests && named <= values.len() => {
                let element = |(node, info)| {
                    Column::new(
                        own.clone().unwrap_or_else(|| Name::new(bare)),
                        node,
                        element_of(info),
                    )
                    .into()
                };
                values.into_iter().map(element).collect()
            }
            _ if named > 0 => (listed[..named].iter())
                .map(|def| {
                    // Functions such as `json_to_record` take each column from the key of the same
                    // name.
                    let name = self.name(&def.name);
                    let is_keyed = table.is_some_and(|table| table.by_key);
                    let node = if is_keyed {
                        self.member((element, ValueInfo::default()), &name).0
                    } else {
                        node
                    };
                    let made = column(name, node);
                    Column {
                        info: made
                            .info
                            .typed(def.data_type.as_ref().and_then(|t| self.data_type(t))),
                        ..made
                    }
                    .into()
                })
                .collect(),
            _ if scalar.is_some() && table.is_none() => {
                vec![column(own.unwrap_or_else(|| Name::new(bare)), node).into()]
            }
            _ => {
                let why = table.map(|_| UnlistedReason {
                    cause: format!("the columns that `{}` returns are not known", call.name).into(),
                    next: "name the columns in the query".into(),
                });
                let node = self.merge([node], Derivation { whole: false, ..Derivation::COPY });
                vec![OpenColumns::new(node, why.map(Into::into), digest).into()]
            }
        };
        if call.ordinality {
            slots.push(self.ordinality_column(Name::new("ordinality")));
        }
        BoundFactor { name: vec![Name::new(bare)], relation: Relation { slots, rows }, value }
    }

    /// `stream(t)` gives the rows of `t`, and a search of `t` gives columns of its own.
    fn bind_table_wrapper(
        &mut self,
        call: &TableCall<'a, '_>,
        scope: &Scope<'_, 'a>,
    ) -> Option<BoundFactor> {
        let idents = match call.arguments.first()? {
            Expr::Identifier(ident) => vec![ident.clone()],
            Expr::CompoundIdentifier(idents) => idents.clone(),
            _ => return None,
        };
        let (name, at) = self.table_name(&ObjectName::from(idents))?;
        let mut relation = self.named_relation(&name, at);
        if let Some(names) =
            self.dialect.table_functions.get(&call.name).and_then(|own| own.columns.as_ref())
        {
            let inner = Scope { slots: &relation.slots, ..Scope::empty(Some(scope)) };
            let keys: Vec<_> = call.arguments[1..]
                .iter()
                .map(|key| self.bind_step(key, &inner, Derivation::of(Transform::Condition)).0)
                .collect();
            let node = self.merge(keys, Derivation::COPY);
            relation.slots = names
                .split_whitespace()
                .map(|name| Column::new(Name::new(name), node, ValueInfo::default()).into())
                .collect();
        }
        Some(BoundFactor { name: name.parts().to_vec(), relation, value: None })
    }

    /// A value that is taken apart decides how many rows there are.
    pub fn rows_of_elements(&mut self, whole: NodeId, digest: Digest) -> RowDeps {
        RowDeps { node: self.merge([whole], Derivation::of(Transform::Join)), digest }
    }

    fn unknown_function_gap(&mut self, call: &TableCall) -> NodeId {
        self.gap_for_query_string(&call.name, call.at, call.arguments.iter().copied())
            .unwrap_or_else(|| {
                let message =
                    format!("`{}` returns rows from somewhere that is not known", call.name);
                let next = "check by hand what the function reads";
                self.add_gap(self.gap(GapCode::UnknownShape, call.at, message, next), [])
            })
    }

    /// The elements of an array as rows. If they are structs, each member is a column.
    pub fn unnest_array(
        &mut self,
        (node, array): (NodeId, ValueInfo),
        alias: Option<Name>,
    ) -> BoundFactor {
        let info = element_of(array);
        let rows = self.rows_of_elements(node, info.digest);
        let value =
            Column::new(alias.clone().unwrap_or_else(|| Name::new("f0_")), node, info.clone());
        let slots = match &info.data_type {
            Some(known) if known.members.is_none() => vec![value.clone().into()],
            None if alias.is_some() => vec![
                value.clone().into(),
                OpenColumns { may_be_empty: true, ..OpenColumns::new(node, None, info.digest) }
                    .into(),
            ],
            _ => self.struct_columns((node, info)),
        };
        BoundFactor {
            name: Vec::from_iter(alias),
            relation: Relation { slots, rows },
            value: Some(value),
        }
    }

    fn document_columns(
        &mut self,
        documents: Vec<&'a Expr>,
        names: Vec<(&Ident, JsonPath)>,
        scope: &Scope<'_, 'a>,
    ) -> BoundFactor {
        let derivation = Derivation::COPY.through_whole(Transform::Extract);
        let (nodes, all): (Vec<_>, Vec<_>) =
            documents.into_iter().map(|d| self.bind_step(d, scope, derivation)).unzip();
        let document = self.merge(nodes, Derivation::COPY);
        let digest = value_info::combined_digest("document", &all);
        let column = |(ident, path): (_, JsonPath)| {
            let name = self.name(ident);
            let node = match path {
                Some(path) => self.member_at_path((document, ValueInfo::default()), &path).0,
                None => self.merge([document], Derivation::of(Transform::Extract)),
            };
            // The column is named where it is declared.
            let input = Input::new(node, Derivation::COPY).at(self.offset_of(ident));
            let node = self.graph.add_step(super::graph::StepLabel::None, vec![input]);
            Column::new(name.clone(), node, ValueInfo::unknown(digest.name(&name))).into()
        };
        let mut relation = Relation::of(names.into_iter().map(column).collect());
        relation.rows = self.rows_of_elements(document, relation.rows.digest);
        relation.into()
    }
}

/// The members that lead to a part of a document, where they are known.
type JsonPath = Option<Vec<Name>>;

fn literal_json_path(written: &Value) -> JsonPath {
    super::nested::json_path(&written.clone().into_string()?)
}

fn concat_paths(outer: &JsonPath, inner: JsonPath) -> JsonPath {
    Some([outer.clone()?, inner?].concat())
}

fn json_columns<'a>(
    columns: &'a [JsonTableColumn],
    rows: JsonPath,
    names: &mut Vec<(&'a Ident, JsonPath)>,
) {
    for column in columns {
        match column {
            JsonTableColumn::Named(named) => {
                names.push((&named.name, concat_paths(&rows, literal_json_path(&named.path.value))))
            }
            JsonTableColumn::ForOrdinality(name) => names.push((name, rows.clone())),
            JsonTableColumn::Nested(nested) => json_columns(
                &nested.columns,
                concat_paths(&rows, literal_json_path(&nested.path.value)),
                names,
            ),
        }
    }
}
