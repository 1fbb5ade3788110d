//! The options of SQL's constructs that change a result although they name no column. Each is given as text, for a digest.

use std::fmt::Display;

use sqlparser::ast::{
    CastKind, Expr, FunctionArguments, GroupByExpr, Insert, OnConflictAction, OnInsert, Query,
    Select, TableFactor, TableSampleKind,
};

use super::call::arguments;

#[derive(Default)]
struct Options(Vec<String>);

impl Options {
    fn flag(mut self, is_set: bool, word: &str) -> Self {
        if is_set {
            self.0.push(word.into());
        }
        self
    }

    fn value(mut self, word: &str, value: Option<&dyn Display>) -> Self {
        self.0.extend(value.map(|value| format!("{word} {value}").trim().to_owned()));
        self
    }

    fn values<'v>(
        self,
        word: &str,
        values: impl IntoIterator<Item = &'v (impl Display + 'v)>,
    ) -> Self {
        values.into_iter().fold(self, |all, value| all.value(word, Some(value)))
    }

    fn finish(self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.join(" "))
    }
}

pub fn of_expression(expr: &Expr) -> Option<String> {
    let options = Options::default();
    match expr {
        Expr::Like { any, escape_char, .. } | Expr::ILike { any, escape_char, .. } => {
            options.flag(*any, "ANY").values("ESCAPE", escape_char)
        }
        Expr::SimilarTo { escape_char, .. } => options.values("ESCAPE", escape_char),
        Expr::IsJson { kind, unique_keys, .. } => options.values("", kind).values("", unique_keys),
        Expr::IsNormalized { form, .. } => options.values("", form),
        Expr::Cast { kind, format, .. } => options
            .flag(matches!(kind, CastKind::TryCast | CastKind::SafeCast), "TRY")
            .values("FORMAT", format),
        Expr::Convert { is_try, charset, styles, .. } => {
            options.flag(*is_try, "TRY").values("USING", charset).values("", styles)
        }
        Expr::Collate { collation, .. } => options.value("COLLATE", Some(collation)),
        Expr::Prefixed { prefix, .. } => options.value("", Some(prefix)),
        Expr::OuterJoin(_) => options.flag(true, "(+)"),
        Expr::Prior(_) => options.flag(true, "PRIOR"),
        Expr::Interval(interval) => options.values("TO", &interval.last_field),
        Expr::Substring { substring_from: None, .. } => options.flag(true, "FOR"),
        Expr::Function(call) => {
            let has_parameters = !matches!(call.parameters, FunctionArguments::None);
            let labels = arguments(call).iter().filter_map(super::inline::argument_label);
            let options = options.value("", has_parameters.then_some(&call.parameters));
            labels.fold(options, |all, label| all.flag(true, &label.to_lowercase()))
        }
        _ => options,
    }
    .finish()
}

pub fn of_factor(factor: &TableFactor) -> Option<String> {
    fn sampling(sample: &Option<TableSampleKind>) -> Option<&dyn Display> {
        let (TableSampleKind::BeforeTableAlias(sample) | TableSampleKind::AfterTableAlias(sample)) =
            sample.as_ref()?;
        Some(sample)
    }
    let options = Options::default();
    match factor {
        TableFactor::Table { version, partitions, sample, .. } => {
            options.values("", version).values("PARTITION", partitions).value("", sampling(sample))
        }
        TableFactor::Derived { sample, .. } => options.value("", sampling(sample)),
        TableFactor::Pivot { value_column, default_on_null, .. } => {
            options.values("PIVOT FOR", value_column).values("DEFAULT ON NULL", default_on_null)
        }
        TableFactor::Unpivot { columns, null_inclusion, .. } => {
            options.values("UNPIVOT", columns).values("", null_inclusion)
        }
        TableFactor::MatchRecognize { rows_per_match, after_match_skip, pattern, .. } => options
            .values("", rows_per_match)
            .values("", after_match_skip)
            .value("PATTERN", Some(pattern)),
        _ => options,
    }
    .finish()
}

pub fn of_select(select: &Select) -> Option<String> {
    let (GroupByExpr::All(grouping) | GroupByExpr::Expressions(_, grouping)) = &select.group_by;
    let is_outer = select.lateral_views.iter().any(|view| view.outer);
    let options = Options::default().values("", &select.top).values("", grouping);
    options.flag(is_outer, "LATERAL VIEW OUTER").finish()
}

pub fn of_query(query: &Query) -> Option<String> {
    let fetch = query.fetch.as_ref();
    Options::default()
        .flag(fetch.is_some_and(|fetch| fetch.percent), "PERCENT")
        .flag(fetch.is_some_and(|fetch| fetch.with_ties), "WITH TIES")
        .values("", &query.for_clause)
        .values("SETTINGS", query.settings.iter().flatten())
        .finish()
}

pub fn of_insert(insert: &Insert) -> Option<String> {
    let mut options = Options::default()
        .flag(insert.overwrite, "OVERWRITE")
        .flag(insert.ignore, "IGNORE")
        .flag(insert.replace_into, "REPLACE")
        .values("", &insert.or)
        .values("PARTITION", insert.partitioned.iter().flatten());
    if let Some(OnInsert::OnConflict(conflict)) = &insert.on {
        options = options
            .flag(true, "ON CONFLICT")
            .values("", &conflict.conflict_target)
            .flag(matches!(conflict.action, OnConflictAction::DoNothing), "DO NOTHING");
    }
    options.finish()
}
