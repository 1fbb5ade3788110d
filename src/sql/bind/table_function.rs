//! Table functions in FROM, such as UNNEST, FLATTEN and JSON_TABLE.

use sqlparser::ast::{
    Expr, FunctionArg, Ident, JsonTableColumn, LateralView, ObjectName, OpenJsonTableColumn,
    TableAlias, TableAliasColumnDef, TableFactor, Value,
};

use super::Binder;
use super::call::{argument_expr, arguments, function_name};
use super::expr::text_of;
use super::from::Factor;
use super::graph::{Node, NodeId, Way};
use super::nested::element_of;
use super::relation::{Column, Open, Outer, Relation, Rows, Scope, Slot, Sources};
use super::traits::{self, Digest, Traits};
use crate::catalog::{Name, Unlisted};
use crate::ledger::{Class, GapCode, Transform};
use crate::sql::placeholder::holds_placeholder;

/// A call in FROM.
struct Call<'a, 'b> {
    name: String,
    at: u32,
    arguments: Vec<&'a Expr>,
    /// The original name and arguments, for a function that the repository may define.
    written: Option<(&'a ObjectName, &'a [FunctionArg])>,
    alias: Option<&'b TableAlias>,
    ordinality: bool,
}

impl<'a> Binder<'a> {
    pub fn table_function(
        &mut self,
        factor: &'a TableFactor,
        scope: &Scope<'_, 'a>,
    ) -> (Factor, &'a Option<TableAlias>) {
        match factor {
            TableFactor::Table { name, args: Some(args), alias, with_ordinality, .. } => (
                self.call_in_from(
                    self.call_of(name, &args.args, alias.as_ref(), *with_ordinality),
                    scope,
                ),
                alias,
            ),
            TableFactor::Function { name, args, alias, with_ordinality, .. } => (
                self.call_in_from(
                    self.call_of(name, args, alias.as_ref(), *with_ordinality),
                    scope,
                ),
                alias,
            ),
            TableFactor::TableFunction { expr: Expr::Function(call), alias } => (
                self.call_in_from(
                    self.call_of(&call.name, arguments(call), alias.as_ref(), false),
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
                let call = Call {
                    name: "unnest".into(),
                    written: None,
                    at: self.start,
                    arguments,
                    alias: alias.as_ref(),
                    ordinality: *with_ordinality,
                };
                let mut factor = self.call_in_from(call, scope);
                if *with_offset {
                    let name = with_offset_alias
                        .as_ref()
                        .map_or_else(|| Name::new("offset"), |alias| self.name(alias));
                    factor.relation.slots.push(self.counter(name));
                }
                (factor, alias)
            }
            TableFactor::JsonTable { json_expr, json_path, columns, alias, .. } => {
                let mut names = Vec::new();
                json_columns(columns, path_of(&json_path.value), &mut names);
                (self.document_columns(vec![json_expr], names, scope), alias)
            }
            TableFactor::OpenJsonTable { json_expr, columns, alias, .. } if columns.is_empty() => {
                let call = Call {
                    name: "openjson".into(),
                    written: None,
                    at: self.start,
                    arguments: vec![json_expr],
                    alias: alias.as_ref(),
                    ordinality: false,
                };
                (self.call_in_from(call, scope), alias)
            }
            TableFactor::OpenJsonTable { json_expr, json_path, columns, alias } => {
                let rows = json_path.as_ref().map_or(Some(Vec::new()), |path| path_of(&path.value));
                let column = |column: &'a OpenJsonTableColumn| {
                    let own = column.path.as_deref().map_or_else(
                        || Some(vec![Name::new(column.name.value.as_str())]),
                        super::nested::json_path,
                    );
                    (&column.name, joined(&rows, own))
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
                (self.computed_table().into(), alias)
            }
            TableFactor::TableFunction { expr, alias } => {
                let array = self.step(expr, scope, Way::COPY);
                (self.elements(array, None), alias)
            }
            TableFactor::SemanticView { alias, .. } => {
                (self.opaque_relation(self.start, "this kind of FROM item").into(), alias)
            }
            _ => (self.opaque_relation(self.start, "this kind of FROM item").into(), &None),
        }
    }

    /// Hive's `lateral view explode(a) t as x, y`.
    pub fn lateral_view(
        &mut self,
        view: &'a LateralView,
        sources: &mut Sources,
        outer: Outer<'_, 'a>,
    ) {
        let name = view.lateral_view_name.0.last().and_then(|part| part.as_ident()).cloned();
        let column = |name: &Ident| TableAliasColumnDef { name: name.clone(), data_type: None };
        let columns = view.lateral_col_alias.iter().map(column).collect();
        let alias = name.map(|name| TableAlias { explicit: true, name, columns, at: None });
        let factor = match &view.lateral_view {
            Expr::Function(call) => self.call_in_from(
                self.call_of(&call.name, arguments(call), alias.as_ref(), false),
                &Scope::new(sources, outer),
            ),
            _ => self.opaque_relation(self.start, "this kind of LATERAL VIEW").into(),
        };
        self.add_item(factor, alias.as_ref(), sources);
    }

    fn call_of<'b>(
        &self,
        name: &'a ObjectName,
        arguments: &'a [FunctionArg],
        alias: Option<&'b TableAlias>,
        ordinality: bool,
    ) -> Call<'a, 'b> {
        let written = Some((name, arguments));
        let arguments = arguments.iter().filter_map(argument_expr).collect();
        Call {
            written,
            name: function_name(name),
            at: self.name_at(name),
            arguments,
            alias,
            ordinality,
        }
    }

    fn counter(&self, name: Name) -> Slot {
        let info =
            Traits::unknown(Digest::of("ordinality")).typed(self.dialect.result_type("bigint"));
        Column::new(name, NodeId::NOTHING, info.nullable(Some(false))).into()
    }

    fn call_in_from(&mut self, call: Call<'a, '_>, scope: &Scope<'_, 'a>) -> Factor {
        let bare = call.name.rsplit('.').next().unwrap_or_default();
        let listed = call.alias.map_or(&[][..], |alias| &alias.columns);
        let own = call
            .alias
            .filter(|_| !self.dialect.keeps_function_column_name)
            .map(|alias| self.name(&alias.name));
        let unnests = call.name == "unnest";
        let scalar = self.dialect.function(&call.name);
        let table = self.dialect.table_functions.get(call.name.trim_start_matches("pg_catalog."));
        if let Some((name, arguments)) = call.written {
            let callees = self.callees(name, arguments.len(), scalar.is_some() || table.is_some());
            if let Some(invoked) = self.invoke(&callees, arguments, scope) {
                let node = self.graph.add(Node::Star(invoked.node, call.at));
                let is_row =
                    invoked.traits.data_type.as_ref().is_none_or(|known| known.members.is_some());
                let mut slots = if is_row {
                    self.members_by((node, invoked.traits), Transform::Copy)
                } else {
                    vec![
                        Column::new(own.unwrap_or_else(|| Name::new(bare)), node, invoked.traits)
                            .into(),
                    ]
                };
                if call.ordinality {
                    slots.push(self.counter(Name::new("ordinality")));
                }
                return Factor {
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
            && let Some(path) = first.and_then(text_of)
        {
            return self.file(path, call.at);
        }
        if let Some(path) = call.written.and_then(|(name, _)| self.file_named(name)) {
            return self.file(&path, call.at);
        }
        if self.dialect.words.table_wrappers.has(&call.name)
            && let Some(factor) = self.wrapped(&call, scope)
        {
            return factor;
        }
        // The elements of an array have its members.
        let keeps_members = table.is_some_and(|table| table.elements.is_some() || table.by_key);
        let derivation = match (scalar, table) {
            _ if unnests || keeps_members => Way::COPY.keeping(Transform::Extract),
            (_, Some(_)) => Way::of(Transform::Extract),
            (Some(function), None) => Way::of(function.transform),
            (None, None) => Way::of(Transform::Compute).at_most(Class::Inferred),
        };
        // `doc.nodes('/a')` gives parts of `doc`.
        if let Some((name, _)) = call.written
            && let [holder @ .., _] = &name.0[..]
            && !holder.is_empty()
            && self.dialect.words.methods.has(bare)
        {
            let idents: Vec<_> =
                holder.iter().filter_map(|part| part.as_ident().cloned()).collect();
            let mut inputs = Vec::new();
            let info = self.reference(&idents, scope, Way::of(Transform::Extract), &mut inputs);
            let node = self.graph.labelled(super::graph::Label::None, inputs);
            return Relation::of(vec![
                Column::new(Name::new(bare), node, Traits::unknown(info.digest)).into(),
            ])
            .into();
        }
        let values: Vec<_> =
            call.arguments.iter().map(|argument| self.step(argument, scope, derivation)).collect();
        if let ([array], true, []) =
            (&values[..], unnests && self.dialect.unnest_spreads_structs, listed)
        {
            return self.elements(array.clone(), own);
        }
        let (nodes, all): (Vec<_>, Vec<_>) = values.iter().cloned().unzip();
        let digest = traits::combined(&call.name, &all);
        let element = self.merge(nodes.iter().copied(), Way::COPY);
        let mut node = self.merge(nodes, Way { whole: false, ..Way::COPY });
        let mut rows = Rows { node: NodeId::NOTHING, digest };
        // The reader that wrote a placeholder has already reported its gap.
        if scalar.is_none() && table.is_none() && !holds_placeholder(&call.name) {
            rows.node = self.unknown_function(&call);
            node = self.merge([node, rows.node], Way::COPY);
        }
        let column =
            |name: Name, node| Column::new(name.clone(), node, Traits::unknown(digest.name(&name)));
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
                            NodeId::NOTHING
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
                        self.member((element, Traits::default()), &name).0
                    } else {
                        node
                    };
                    let made = column(name, node);
                    Column {
                        traits: made
                            .traits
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
                let why = table.map(|_| Unlisted {
                    cause: format!("the columns that `{}` returns are not known", call.name).into(),
                    next: "name the columns in the query".into(),
                });
                let node = self.merge([node], Way { whole: false, ..Way::COPY });
                vec![Open::new(node, why.map(Into::into), digest).into()]
            }
        };
        if call.ordinality {
            slots.push(self.counter(Name::new("ordinality")));
        }
        Factor { name: vec![Name::new(bare)], relation: Relation { slots, rows }, value }
    }

    /// `stream(t)` gives the rows of `t`, and a search of `t` gives columns of its own.
    fn wrapped(&mut self, call: &Call<'a, '_>, scope: &Scope<'_, 'a>) -> Option<Factor> {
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
                .map(|key| self.step(key, &inner, Way::of(Transform::Condition)).0)
                .collect();
            let node = self.merge(keys, Way::COPY);
            relation.slots = names
                .split_whitespace()
                .map(|name| Column::new(Name::new(name), node, Traits::default()).into())
                .collect();
        }
        Some(Factor { name: name.parts().to_vec(), relation, value: None })
    }

    fn unknown_function(&mut self, call: &Call) -> NodeId {
        self.query_as_text(&call.name, call.at, call.arguments.iter().copied()).unwrap_or_else(
            || {
                let message =
                    format!("`{}` returns rows from somewhere that is not known", call.name);
                let next = "check by hand what the function reads";
                self.doubt(self.gap(GapCode::UnknownShape, call.at, message, next), [])
            },
        )
    }

    /// The elements of an array as rows. If they are structs, each member is a column.
    pub fn elements(&mut self, (node, array): (NodeId, Traits), alias: Option<Name>) -> Factor {
        let info = element_of(array);
        let rows = Rows { node: NodeId::NOTHING, digest: info.digest };
        let value =
            Column::new(alias.clone().unwrap_or_else(|| Name::new("f0_")), node, info.clone());
        let slots = match &info.data_type {
            Some(known) if known.members.is_none() => vec![value.clone().into()],
            None if alias.is_some() => vec![
                value.clone().into(),
                Open { weak: true, ..Open::new(node, None, info.digest) }.into(),
            ],
            _ => self.members((node, info)),
        };
        Factor {
            name: Vec::from_iter(alias),
            relation: Relation { slots, rows },
            value: Some(value),
        }
    }

    fn document_columns(
        &mut self,
        documents: Vec<&'a Expr>,
        names: Vec<(&Ident, Path)>,
        scope: &Scope<'_, 'a>,
    ) -> Factor {
        let derivation = Way::COPY.keeping(Transform::Extract);
        let (nodes, all): (Vec<_>, Vec<_>) =
            documents.into_iter().map(|d| self.step(d, scope, derivation)).unzip();
        let document = self.merge(nodes, Way::COPY);
        let digest = traits::combined("document", &all);
        let column = |(ident, path): (_, Path)| {
            let name = self.name(ident);
            let node = match path {
                Some(path) => self.at_path((document, Traits::default()), &path).0,
                None => self.merge([document], Way::of(Transform::Extract)),
            };
            // The column is named where it is declared.
            let input = super::graph::Input::new(node, Way::COPY).at(self.at(ident));
            let node = self.graph.labelled(super::graph::Label::None, vec![input]);
            Column::new(name.clone(), node, Traits::unknown(digest.name(&name))).into()
        };
        Relation::of(names.into_iter().map(column).collect()).into()
    }
}

/// The members that lead to a part of a document, where they are known.
type Path = Option<Vec<Name>>;

fn path_of(written: &Value) -> Path {
    super::nested::json_path(&written.clone().into_string()?)
}

fn joined(outer: &Path, inner: Path) -> Path {
    Some([outer.clone()?, inner?].concat())
}

fn json_columns<'a>(
    columns: &'a [JsonTableColumn],
    rows: Path,
    names: &mut Vec<(&'a Ident, Path)>,
) {
    for column in columns {
        match column {
            JsonTableColumn::Named(named) => {
                names.push((&named.name, joined(&rows, path_of(&named.path.value))))
            }
            JsonTableColumn::ForOrdinality(name) => names.push((name, rows.clone())),
            JsonTableColumn::Nested(nested) => {
                json_columns(&nested.columns, joined(&rows, path_of(&nested.path.value)), names)
            }
        }
    }
}
